"""The transformer of arXiv:2503.01375: every token through 6 layers of width 32 at each step."""

import time

import torch
from torch import nn

STEP_COUNT, BATCH_SIZE = 12, 256


class PaperTransformer:
    def train(self, theta, rows, deadline):
        theta, rows, parameter_count = torch.tensor(theta), torch.tensor(rows), theta.shape[1]
        self.theta_mean, self.theta_sd = theta.mean(0), theta.std(0)
        self.row_mean, self.row_sd = rows.mean((0, 1)), rows.std((0, 1))
        layer = nn.TransformerEncoderLayer(32, 4, 128, 0, "gelu", batch_first=True, norm_first=True)
        self.network = nn.ModuleDict(
            {
                "observation_proj": nn.Linear(rows.shape[2], 32),
                "state_proj": nn.Linear(parameter_count + 8, 32),
                "layers": nn.TransformerEncoder(layer, 6, enable_nested_tensor=False),
                "output_proj": nn.Linear(32, parameter_count),
            }
        )
        optimizer, total_seconds = (
            torch.optim.AdamW(self.network.parameters()),
            deadline - time.process_time(),
        )
        while (remaining_seconds := deadline - time.process_time()) > 0:
            indices = torch.randint(len(theta), (BATCH_SIZE,))
            x1 = (theta[indices] - self.theta_mean) / self.theta_sd
            x0, t = torch.randn_like(x1), torch.rand(BATCH_SIZE, 1)
            v = self.compute_velocity(torch.lerp(x0, x1, t), t, rows[indices])
            optimizer.param_groups[0]["lr"] = 3e-3 * remaining_seconds / total_seconds
            optimizer.zero_grad()
            (v - (x1 - x0)).square().mean().backward()
            optimizer.step()

    def compute_velocity(self, x, t, rows):
        time_features = torch.cos(t * torch.arange(1, 9) * torch.pi / 2)
        state = self.network["state_proj"](torch.cat([x, time_features], 1))
        tokens = self.network["observation_proj"]((rows - self.row_mean) / self.row_sd)
        return self.network["output_proj"](
            self.network["layers"](torch.cat([state[:, None], tokens], 1))[:, 0]
        )

    @torch.no_grad()
    def sample(self, rows, draw_count):
        chunks, h = [], 1 / STEP_COUNT
        for batch in (
            torch.tensor(rows, dtype=torch.float32).repeat_interleave(draw_count, 0).split(1000)
        ):
            x = torch.randn(len(batch), len(self.theta_mean))
            for step in range(STEP_COUNT):
                t = torch.full((len(x), 1), step * h)
                midpoint = x + h / 2 * self.compute_velocity(x, t, batch)
                x = x + h * self.compute_velocity(midpoint, t + h / 2, batch)
            chunks.append(x * self.theta_sd + self.theta_mean)
        return torch.cat(chunks).view(len(rows), draw_count, -1).numpy()
