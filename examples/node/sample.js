// node sample.js MODEL.onnx < input.json
//
// The input holds `readings` [dataset][reading][column], with null for a missing value or a padding
// row, and standard-normal `noise` [dataset][draw][parameter]. The draws come out flat, in the
// order of the noise; a dataset that the model refuses gets null.
import { readFileSync } from "node:fs";
import * as ort from "onnxruntime-web";

const tensor = (rows) =>
  new ort.Tensor(
    "float32",
    Float32Array.from(rows.flat(2), (value) => value ?? NaN),
    [rows.length, rows[0].length, rows[0][0].length],
  );

const { readings, noise } = JSON.parse(readFileSync(0, "utf8"));
const session = await ort.InferenceSession.create(readFileSync(process.argv[2]));
const { draws } = await session.run({ readings: tensor(readings), noise: tensor(noise) });
console.log(JSON.stringify(Array.from(draws.data)));
