"""nn.MultiheadAttention, with its projections as layers that can be swapped."""

import math
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def _linear(weight: Tensor, bias: Tensor | None) -> nn.Linear:
    linear = nn.Linear(weight.shape[1], weight.shape[0], bias is not None, device="meta")
    linear.weight = nn.Parameter(weight.detach(), weight.requires_grad)
    if bias is not None:
        linear.bias = nn.Parameter(bias.detach(), bias.requires_grad)
    return linear


def _additive(mask: Tensor, like: Tensor) -> Tensor:
    if mask.dtype != torch.bool:
        return mask.to(like.dtype)
    return torch.zeros_like(mask, dtype=like.dtype).masked_fill(mask, -math.inf)


class Attention(nn.Module):
    """Takes the same arguments, and calls q_proj, k_proj, v_proj and out_proj."""

    # nn.TransformerEncoderLayer reads this, and leaves its fused path.
    in_proj_bias = None

    def __init__(self, source: Any) -> None:
        super().__init__()
        self.batch_first, self.dropout = source.batch_first, source.dropout
        self.embed_dim, self.num_heads = source.embed_dim, source.num_heads
        if source.in_proj_weight is None:
            weights = source.q_proj_weight, source.k_proj_weight, source.v_proj_weight
        else:
            weights = source.in_proj_weight.chunk(3)
        biases = [None] * 3 if source.in_proj_bias is None else source.in_proj_bias.chunk(3)
        self.q_proj, self.k_proj, self.v_proj = map(_linear, weights, biases)
        self.out_proj = source.out_proj
        self.train(source.training)

    def _heads(self, projection: nn.Module, x: Tensor) -> Tensor:
        """The projection of x, as [batch, head, position, channel]."""
        if x.dim() == 2:
            x = x.unsqueeze(0)
        elif not self.batch_first:
            x = x.transpose(0, 1)
        y: Tensor = projection(x)
        return y.reshape(*x.shape[:2], self.num_heads, -1).transpose(1, 2)

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,  # Only a hint about attn_mask.
    ) -> tuple[Tensor, Tensor | None]:
        q, k, v = map(self._heads, (self.q_proj, self.k_proj, self.v_proj), (query, key, value))
        mask = None if attn_mask is None else _additive(attn_mask, q)
        if mask is not None and mask.dim() == 3:
            mask = mask.unflatten(0, (-1, self.num_heads))
        if key_padding_mask is not None:
            padding = _additive(key_padding_mask, q).reshape(-1, 1, 1, k.shape[2])
            mask = padding if mask is None else mask + padding

        dropout, weights = self.dropout if self.training else 0.0, None
        if need_weights:
            scores = q @ k.transpose(2, 3) / math.sqrt(self.embed_dim // self.num_heads)
            weights = F.dropout((scores if mask is None else scores + mask).softmax(3), dropout)
            mixed = weights @ v
            weights = weights.mean(1) if average_attn_weights else weights
        else:
            mixed = F.scaled_dot_product_attention(q, k, v, mask, dropout)
        output = self.out_proj(mixed.transpose(1, 2).flatten(2))
        if query.dim() == 2:
            return output[0], None if weights is None else weights[0]
        return output if self.batch_first else output.transpose(0, 1), weights


def split_attention(model: nn.Module) -> dict[nn.Module, nn.Module]:
    """An Attention for each nn.MultiheadAttention that has no learned or zero key of its own."""
    return {
        module: Attention(module)
        for module in model.modules()
        if isinstance(module, nn.MultiheadAttention)
        and type(module).forward is nn.MultiheadAttention.forward
        and module.bias_k is None
        and not module.add_zero_attn
    }
