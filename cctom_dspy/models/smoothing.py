"""Rescale a T5 model's output layer, so that it loses little in int8.

T5's last norm makes a few channels a hundred times as large as the rest. Rounded to 8 bits beside those, the others
keep only a few levels, which flips close answers. This moves part of that scale into the output weights, as in
SmoothQuant, but from the weights alone. Before rounding, the probabilities stay the same.
"""

from typing import Any

import torch
from ctranslate2.converters import TransformersConverter

MODEL_TYPES = ("t5", "mt5", "umt5")


def smooth_output_layer(model: Any) -> None:
    norm, head = model.decoder.final_layer_norm, model.lm_head
    gain, weights = norm.weight.detach().float(), head.weight.detach().float()
    # What every token's score shares cancels in the softmax, and would only use up the 8 bits.
    weights = weights - weights.mean(dim=0)
    size = gain.abs().clamp(min=gain.abs().median())
    scale = (size / weights.std(dim=0).clamp(min=1e-6)).sqrt()
    # New parameters, because the old output weights may be the embeddings too.
    norm.weight = torch.nn.Parameter((gain / scale).to(norm.weight.dtype))
    head.weight = torch.nn.Parameter((weights * scale).to(head.weight.dtype))


class SmoothingConverter(TransformersConverter):
    def load_model(self, *args: Any, **kwargs: Any) -> Any:
        model = super().load_model(*args, **kwargs)
        smooth_output_layer(model)
        return model
