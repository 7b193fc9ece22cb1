"""BayesFlow's coupling flow, on its PyTorch backend."""

import os
import time

import numpy as np
import torch

from ..file_cache import get_cache_path


class BayesFlowBaseline:
    def train(self, theta, rows, deadline):
        bayesflow, keras = import_bayesflow()
        total_seconds = deadline - time.process_time()

        class TimedCosineDecay(keras.callbacks.Callback):
            def on_train_batch_end(self, *_, **__):
                remaining_fraction = max(deadline - time.process_time(), 0) / total_seconds
                self.model.optimizer.learning_rate = (
                    1e-3 * (1 - np.cos(np.pi * remaining_fraction)) / 2
                )
                self.model.stop_training = remaining_fraction == 0

        model = bayesflow.ContinuousApproximator(
            adapter=bayesflow.Adapter(),
            inference_network=bayesflow.networks.CouplingFlow(),
            standardize="all",
        )
        model.compile(keras.optimizers.AdamW(1e-3, clipnorm=1.5))
        data = {"inference_variables": theta, "inference_conditions": rows.reshape(len(rows), -1)}
        dataset = bayesflow.OfflineDataset(data, batch_size=256, adapter=None)
        with torch.enable_grad():
            model.fit(dataset=dataset, epochs=10**6, callbacks=[TimedCosineDecay()], verbose=0)
        self.path = get_cache_path(f"bayesflow-{theta.shape[1]}.keras")
        model.save(self.path)

    def sample(self, rows, draw_count):
        if not hasattr(self, "model"):
            self.model = import_bayesflow()[1].saving.load_model(self.path)
        conditions = {"inference_conditions": np.float32(rows).reshape(len(rows), -1)}
        with torch.no_grad():
            return self.model.sample(num_samples=draw_count, conditions=conditions)[
                "inference_variables"
            ]


def import_bayesflow():
    os.environ["KERAS_BACKEND"] = "torch"
    with torch.enable_grad():  # the import disables gradients globally
        import bayesflow
        import keras
    return bayesflow, keras
