"""Learn to deblur scikit-learn's 8 × 8 digits from pairs: y = K x + noise.

The digits are Alpaydin and Kaynak's, from the UCI Machine Learning Repository.
The prior is those digits plus Gaussian jitter. On the raw ones, whose pixels lie on 17 levels and
mostly on a bound, the posterior is slightly too wide and fails the joint coverage test.
"""

import numpy as np
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter
from sklearn.datasets import load_digits

import fmcore

NOISE_SD, JITTER_SD = 0.03, 0.1
TEST_COUNT, COPY_COUNT = 6, 20
K = gaussian_filter(np.eye(64).reshape(64, 8, 8), (0, 1, 1), mode="constant").reshape(64, 64).T


def blur_images(images, rng):
    return images @ K.T + rng.normal(0, NOISE_SD, images.shape)


def main():
    rng = np.random.default_rng(0)
    digits = rng.permutation(load_digits().data / 16)
    test_images = rng.normal(digits[:TEST_COUNT], JITTER_SD)
    train_images = rng.normal(digits[TEST_COUNT:].repeat(COPY_COUNT, 0), JITTER_SD)
    simulations = fmcore.Simulations({"pixel": train_images}, blur_images(train_images, rng))
    posterior = fmcore.train(simulations, minutes=3, seed=0)

    y = blur_images(test_images, rng)
    table = {"dataset": range(TEST_COUNT)} | dict(zip(posterior.columns, y.T, strict=True))
    draws = posterior.sample(table, n=500, seed=0).values
    panels = {"truth": test_images, "blurred": y, "mean": draws.mean(1), "3 × sd": 3 * draws.std(1)}
    panels |= {f"draw {i + 1}": draws[:, i] for i in range(3)}
    figure = Figure((7, 6.2), layout="constrained")
    grid = figure.subplots(TEST_COUNT, len(panels), subplot_kw={"xticks": [], "yticks": []})
    for column, (title, images) in zip(grid.T, panels.items(), strict=True):
        column[0].set_title(title)
        for axes, image in zip(column, images, strict=True):
            axes.imshow(image.reshape(8, 8), cmap="gray_r", vmin=0, vmax=1)
    figure.savefig("deblur.png")
    for name in ("blurred", "mean"):
        error = np.sqrt(np.square(panels[name] - test_images).mean())
        print(f"rms error of the {name} image: {error:.3f}")


if __name__ == "__main__":
    main()
