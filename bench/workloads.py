"""Inputs that the CPU and GPU timings share."""

import numpy as np
import torch

import fmcore
from fmcore.nn.registry import build_encoder
from fmcore.nn.velocity import ResidualMLPVelocity
from fmcore.training.loss import FlowMatchingLoss
from fmcore.training.muon import Muon
from fmcore.training.train_step import build_train_step

SEIR_DATASET = {"t": [1.5, 2.5], "I": [5, 14], "R": [2, 11]}


def build_seir_tensors(sampler, device):
    """Return the `SolverParameters`, and the `Conditioning` of `SEIR_DATASET`, as tensors."""
    pipeline = fmcore.load("seir").pipeline
    backend = pipeline.get_backend("torch", device, pipeline.model.samplers[sampler])
    observations = pipeline.load_observations(SEIR_DATASET).encoder_input
    return backend.parameters, backend.compute_conditioning(observations, np.arange(1))


def build_training_step(encoder_config, velocity_config, device):
    """Return a new loss module, and the function that takes one gradient step on it."""
    torch.manual_seed(0)
    loss = FlowMatchingLoss(
        build_encoder(encoder_config), ResidualMLPVelocity(velocity_config, encoder_config)
    )
    return loss.to(device), build_train_step(loss, Muon(loss.parameters()))
