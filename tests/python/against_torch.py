"""Compares what MXNet lacks, or has older defaults for, with PyTorch."""

import math
import sys

import numpy as np
import torch
from oracle import harness, torch_science
from oracle.all_cases import FOR_TORCH
from oracle.layer_cases import GATES
from torch.nn import functional, init
from torch.nn.utils import rnn


def of_rank(name, data):
    return getattr(functional, f"{name}{data.ndim - 2}d")


def convolution(data, weight, stride, pad, dilate, num_group, bias=None, **_):
    return of_rank("conv", data)(data, weight, bias, stride, pad, dilate, num_group)


def deconvolution(data, weight, stride, pad, adj, dilate, num_group, bias=None, **_):
    return of_rank("conv_transpose", data)(data, weight, bias, stride, pad, adj, num_group, dilate)


def pool(name):
    return lambda data, kernel, pad, stride=None, **keywords: of_rank(name, data)(
        data, kernel, stride or kernel, pad, **keywords
    )


def batch_norm(data, gamma, beta, mean, variance, training, momentum=0.9, eps=1e-5, **_):
    return functional.batch_norm(data, mean, variance, gamma, beta, training, 1 - momentum, eps)


def recurrent(mode):
    def run(data, *weights, bidirectional, state, state_cell=None, sequence_length=None):
        hidden = state.shape[2]
        layers = len(state) // (1 + bidirectional)
        module = torch.nn.RNNBase(
            mode.upper(), data.shape[2], hidden, layers, bidirectional=bidirectional
        )
        assert [p.shape for p in module.parameters()] == [w.shape for w in weights]
        settings = (list(weights), True, layers, 0.0, True, bidirectional)
        states = state if state_cell is None else [state, state_cell]
        if sequence_length is None:
            return getattr(torch, mode)(data, states, *settings, False)
        packed = rnn.pack_padded_sequence(data, sequence_length, enforce_sorted=False)
        order = packed.sorted_indices
        states = state[:, order] if state_cell is None else [s[:, order] for s in states]
        output, *lasts = getattr(torch, mode)(packed.data, packed.batch_sizes, states, *settings)
        output, _ = rnn.pad_packed_sequence(packed._replace(data=output), total_length=len(data))
        return [output, *(last[:, packed.unsorted_indices] for last in lasts)]

    return run


def attention(query, key, value, causal, mask=True, bias=0, scale=None, window=0):
    """PyTorch's own lines its causal mask up with the first key, and 1.13 lacks it."""
    if query.ndim == 4:
        group = query.shape[1] // key.shape[1]
        key, value = key.repeat_interleave(group, 1), value.repeat_interleave(group, 1)
    scores = query @ key.transpose(-1, -2) * (scale or query.shape[-1] ** -0.5) + bias
    allowed = torch.ones(scores.shape[-2:], dtype=torch.bool) & mask
    lag = key.shape[-2] - query.shape[-2]
    allowed = allowed.tril(lag) if causal else allowed
    allowed = allowed.tril(lag + window - 1).triu(lag - window + 1) if window else allowed
    has_key = allowed.any(-1, keepdim=True)
    return scores.masked_fill(~allowed & has_key, -math.inf).softmax(-1) @ value * has_key


def rotary_embedding(data, cosines, sines, interleaved):
    """As a product of complex numbers."""
    pairs = cosines.shape[-1]
    turning, rest = data[..., : 2 * pairs], data[..., 2 * pairs :]
    sides = (turning[..., ::2], turning[..., 1::2]) if interleaved else turning.chunk(2, -1)
    turned = torch.view_as_real(torch.complex(*sides) * torch.complex(cosines, sines))
    return torch.cat([(turned if interleaved else turned.transpose(-1, -2)).flatten(-2), rest], -1)


FUNCTIONS = {
    **torch_science.FUNCTIONS,
    "rotary_embedding": rotary_embedding,
    "rms_norm": lambda x, g, eps=1e-5: g * x * (x.square().mean(-1, keepdim=True) + eps).rsqrt(),
    "convolution": convolution,
    "deconvolution": deconvolution,
    "max_pool": pool("max_pool"),
    "avg_pool": pool("avg_pool"),
    "up_sampling": lambda x, scale, sample_type: functional.interpolate(
        x, None, scale, sample_type
    ),
    "batch_norm": batch_norm,
    "layer_norm": lambda x, g, b, axis, **k: functional.layer_norm(x, g.shape, g, b, **k),
    "group_norm": lambda x, g, b, num_groups, **k: functional.group_norm(x, num_groups, g, b, **k),
    "instance_norm": lambda x, g, b, **k: functional.instance_norm(x, weight=g, bias=b, **k),
    **{mode: recurrent(mode) for mode in GATES},
    "attention": attention,
    "cross_entropy": lambda x, labels, axis, ignore_label, **k: functional.cross_entropy(
        x, labels, ignore_index=ignore_label, **k
    ),
    "linear_cross_entropy": lambda x, w, labels, ignore_label, bias=None, **k: (
        functional.cross_entropy(
            functional.linear(x, w, bias), labels, ignore_index=ignore_label, **k
        )
    ),
    "binary_cross_entropy": functional.binary_cross_entropy_with_logits,
    "l1_loss": functional.l1_loss,
    "l2_loss": functional.mse_loss,
    "huber_loss": functional.huber_loss,
}


class PyTorch:
    title = f"PyTorch {torch.__version__}"
    slack = {}
    singular = set()

    def answer(self, name, problem, variables):
        """In float64, so that only our side rounds."""

        def upload(value):
            if not isinstance(value, np.ndarray):
                return value
            return torch.tensor(value, dtype=torch.float64 if value.dtype.kind == "f" else None)

        def download(tensor):
            array = np.atleast_1d(tensor.detach().numpy())
            return array.astype(problem.inputs[0].dtype) if array.dtype.kind == "f" else array

        inputs = [upload(array) for array in problem.inputs]
        for item in variables:
            inputs[item].requires_grad_()
        positional, keywords = problem.arguments(inputs, upload)
        keywords |= {"training": problem.training} if name == "batch_norm" else {}
        heads = FUNCTIONS[name](*positional, **keywords)
        heads = list(heads) if isinstance(heads, (list, tuple)) else [heads]
        results = [download(head) for head in heads]
        seeds = zip(heads, harness.seeds_for(results), strict=True)
        if variables:
            sum((head * upload(seed)).sum() for head, seed in seeds).backward()
        results += [download(inputs[item]) for item in problem.states]
        return harness.Answer(results, [download(inputs[item].grad) for item in variables])


def check_initialisers(library):
    shape = (60, 40, 3, 3)
    torch.manual_seed(1)
    for name, normal, fill in (
        ("random.xavier", False, init.xavier_uniform_),
        ("random.xavier", True, init.xavier_normal_),
        ("random.he", False, init.kaiming_uniform_),
        ("random.he", True, init.kaiming_normal_),
    ):
        ours = library.download(library.invoke(name, shape=shape, normal=normal)[0])
        if found := harness.distribution_difference(ours, fill(torch.empty(shape)).numpy()):
            yield f"{name}: {found}"


if __name__ == "__main__":
    torch.set_num_threads(1)
    chosen = harness.parse_arguments(__doc__, cpu_trials=60)
    sys.exit(harness.run(chosen, PyTorch(), FOR_TORCH, [check_initialisers]))
