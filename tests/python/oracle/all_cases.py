"""Every problem, by the peer that solves it. Each module adds its own as it is imported."""

from oracle import layer_cases, matrix_cases, mxnet_cases, statistics_cases, vision_cases

MODULES = layer_cases, matrix_cases, mxnet_cases, statistics_cases, vision_cases
FOR_MXNET = mxnet_cases.CASES | layer_cases.MXNET_CASES
FOR_TORCH = layer_cases.TORCH_CASES
SAMPLERS = mxnet_cases.SAMPLERS | layer_cases.MXNET_SAMPLERS
