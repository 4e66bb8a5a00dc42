"""Losses. Unless it says otherwise, each gives the mean for each example along batch_axis.
`weight` scales all of them, and a call's sample_weight is broadcast over the elements."""

import math
from typing import Any

from .. import ndarray as nd
from .hybrid import HybridBlock


class Loss(HybridBlock):
    def __init__(self, weight: float | None = None, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._weight = weight
        self._batch_axis = batch_axis

    def __repr__(self) -> str:
        return f"{type(self).__name__}(batch_axis={self._batch_axis}, w={self._weight})"

    def _weighted(self, F: Any, loss: Any, sample_weight: Any) -> Any:
        loss = loss if sample_weight is None else F.broadcast_mul(loss, sample_weight)
        return loss if self._weight in (None, 1) else loss * self._weight

    def _mean(self, F: Any, loss: Any, sample_weight: Any) -> Any:
        return F.mean(self._weighted(F, loss, sample_weight), axis=self._batch_axis, exclude=True)


class _Elementwise(Loss):
    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        return self._mean(F, self._of(F, pred, F.reshape_like(label, pred)), sample_weight)

    def _of(self, F: Any, pred: Any, label: Any) -> Any:
        raise NotImplementedError


def _softplus(F: Any, x: Any) -> Any:
    return F.Activation(x, act_type="softrelu")


class L2Loss(_Elementwise):
    """Half the squared difference."""

    def __init__(self, weight: float = 1.0, batch_axis: int = 0, **kwargs: Any) -> None:
        super().__init__(weight, batch_axis, **kwargs)

    def _of(self, F: Any, pred: Any, label: Any) -> Any:
        return F.square(label - pred) * 0.5


class L1Loss(_Elementwise):
    def _of(self, F: Any, pred: Any, label: Any) -> Any:
        return F.abs(label - pred)


class HuberLoss(_Elementwise):
    """Quadratic within rho of the label, and of slope 1 beyond."""

    def __init__(self, rho: float = 1, *arguments: Any, **kwargs: Any) -> None:
        super().__init__(*arguments, **kwargs)
        self._rho = rho

    def _of(self, F: Any, pred: Any, label: Any) -> Any:
        return F.smooth_l1(label - pred, scalar=1 / math.sqrt(self._rho))


class HingeLoss(_Elementwise):
    """For the labels -1 and 1."""

    def __init__(self, margin: float = 1, *arguments: Any, **kwargs: Any) -> None:
        super().__init__(*arguments, **kwargs)
        self._margin = margin

    def _of(self, F: Any, pred: Any, label: Any) -> Any:
        return F.relu(self._margin - pred * label)


class SquaredHingeLoss(HingeLoss):
    def _of(self, F: Any, pred: Any, label: Any) -> Any:
        return F.square(super()._of(F, pred, label))


class LogisticLoss(_Elementwise):
    """For the labels -1 and 1 ("signed"), or 0 and 1 ("binary")."""

    def __init__(
        self,
        weight: float | None = None,
        batch_axis: int = 0,
        label_format: str = "signed",
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        if label_format not in ("signed", "binary"):
            raise ValueError(f"label_format must be signed or binary, but got {label_format!r}")
        self._is_signed = label_format == "signed"

    def _of(self, F: Any, pred: Any, label: Any) -> Any:
        chance = (label + 1) / 2 if self._is_signed else label
        return chance * _softplus(F, -pred) + (1 - chance) * _softplus(F, pred)


class SigmoidBinaryCrossEntropyLoss(Loss):
    """Predictions are logits, or with from_sigmoid probabilities."""

    def __init__(self, from_sigmoid: bool = False, *arguments: Any, **kwargs: Any) -> None:
        super().__init__(*arguments, **kwargs)
        self._from_sigmoid = from_sigmoid

    def hybrid_forward(
        self, F: Any, pred: Any, label: Any, sample_weight: Any = None, pos_weight: Any = None
    ) -> Any:
        label = F.reshape_like(label, pred)
        if self._from_sigmoid:
            if_true, if_false = -F.log(pred + 1e-12), -F.log(1 - pred + 1e-12)
        else:
            if_true, if_false = _softplus(F, -pred), _softplus(F, pred)
        if_true = if_true if pos_weight is None else F.broadcast_mul(if_true, pos_weight)
        return self._mean(F, label * if_true + (1 - label) * if_false, sample_weight)


class SoftmaxCrossEntropyLoss(Loss):
    """Labels are classes, or without sparse_label distributions. With from_logits, predictions are
    log-probabilities already."""

    def __init__(
        self,
        axis: int = -1,
        sparse_label: bool = True,
        from_logits: bool = False,
        *arguments: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(*arguments, **kwargs)
        self._axis = axis
        self._sparse_label = sparse_label
        self._from_logits = from_logits

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        if self._sparse_label and F is nd:
            return self._mean(F, self._of_classes(pred, label), sample_weight)
        logs = pred if self._from_logits else F.log_softmax(pred, axis=self._axis)
        if self._sparse_label:
            chosen = F.pick(logs, label, axis=self._axis, keepdims=True)
        else:
            chosen = F.sum(logs * F.reshape_like(label, logs), axis=self._axis, keepdims=True)
        return self._mean(F, -chosen, sample_weight)

    def _of_classes(self, pred: nd.NDArray, label: nd.NDArray) -> nd.NDArray:
        """Unlike pick, which would take it for the last class, this refuses a negative label."""
        label = label.squeeze(self._axis) if label.ndim == pred.ndim > 1 else label
        loss = nd.cross_entropy(pred, label, self._axis)
        if self._from_logits:
            loss = loss - pred.logsumexp(self._axis)
        return loss.expand_dims(self._axis) if pred.ndim > 1 else loss


class KLDivLoss(Loss):
    """A sum for each example. Labels are distributions, and predictions are log-probabilities
    unless from_logits is False."""

    def __init__(
        self, from_logits: bool = True, axis: int = -1, *arguments: Any, **kwargs: Any
    ) -> None:
        super().__init__(*arguments, **kwargs)
        self._from_logits = from_logits
        self._axis = axis

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        logs = pred if self._from_logits else F.log_softmax(pred, axis=self._axis)
        terms = self._weighted(F, label * (F.log(label + 1e-12) - logs), sample_weight)
        return F.sum(terms, axis=self._batch_axis, exclude=True)


class CTCLoss(Loss):
    """The last class is the blank, and labels are padded with -1."""

    def __init__(
        self,
        layout: str = "NTC",
        label_layout: str = "NT",
        weight: float | None = None,
        **kwargs: Any,
    ) -> None:
        if layout not in ("NTC", "TNC") or label_layout not in ("NT", "TN"):
            raise ValueError("layout must be NTC or TNC, and label_layout NT or TN")
        super().__init__(weight, label_layout.index("N"), **kwargs)
        self._layout = layout

    def hybrid_forward(
        self,
        F: Any,
        pred: Any,
        label: Any,
        pred_lengths: Any = None,
        label_lengths: Any = None,
        sample_weight: Any = None,
    ) -> Any:
        pred = F.swapaxes(pred, 0, 1) if self._layout == "NTC" else pred
        label = F.swapaxes(label, 0, 1) if self._batch_axis == 1 else label
        uses = pred_lengths is not None, label_lengths is not None
        loss = F.CTCLoss(pred, label, pred_lengths, label_lengths, *uses, blank_label="last")
        return self._weighted(F, loss, sample_weight)


class TripletLoss(Loss):
    """By how much the positive example is not `margin` nearer than the negative one, in squares."""

    def __init__(self, margin: float = 1, *arguments: Any, **kwargs: Any) -> None:
        super().__init__(*arguments, **kwargs)
        self._margin = margin

    def hybrid_forward(
        self, F: Any, pred: Any, positive: Any, negative: Any, sample_weight: Any = None
    ) -> Any:
        near, far = (F.square(F.reshape_like(each, pred) - pred) for each in (positive, negative))
        excess = F.sum(near - far, axis=self._batch_axis, exclude=True) + self._margin
        return self._weighted(F, F.relu(excess), sample_weight)


class PoissonNLLLoss(Loss):
    """One mean over all elements. compute_full adds Stirling's term for the target's factorial."""

    def __init__(
        self,
        weight: float | None = None,
        from_logits: bool = True,
        batch_axis: int = 0,
        compute_full: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._from_logits = from_logits
        self._compute_full = compute_full

    def hybrid_forward(
        self, F: Any, pred: Any, target: Any, sample_weight: Any = None, epsilon: float = 1e-8
    ) -> Any:
        target = F.reshape_like(target, pred)
        rate, log_rate = (F.exp(pred), pred) if self._from_logits else (pred, F.log(pred + epsilon))
        loss = rate - target * log_rate
        if self._compute_full:
            count = F.maximum(target, 1)
            stirling = count * F.log(count) - count + 0.5 * F.log(math.tau * count)
            loss = loss + stirling * (target > 1)
        return F.mean(self._weighted(F, loss, sample_weight))


class CosineEmbeddingLoss(Loss):
    """1 - cosine for the label 1, and for the label -1 what the cosine has over `margin`."""

    def __init__(
        self, weight: float | None = None, batch_axis: int = 0, margin: float = 0, **kwargs: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kwargs)
        self._margin = margin

    def hybrid_forward(
        self, F: Any, input1: Any, input2: Any, label: Any, sample_weight: Any = None
    ) -> Any:
        input1 = F.reshape_like(input1, input2)
        lengths = F.norm(input1, axis=-1) * F.norm(input2, axis=-1)
        cosine = (F.sum(input1 * input2, axis=-1) / F.maximum(lengths, 1e-12)).reshape(-1, 1)
        loss = F.where(label.reshape(-1, 1) == 1, 1 - cosine, F.relu(cosine - self._margin))
        return self._weighted(F, loss, sample_weight)


class SDMLLoss(Loss):
    """Smoothed deep metric learning: each row of x1 should be nearest to the same row of x2."""

    def __init__(
        self, smoothing_parameter: float = 0.3, weight: float = 1.0, batch_axis: int = 0, **kw: Any
    ) -> None:
        super().__init__(weight, batch_axis, **kw)
        self.smoothing_parameter = smoothing_parameter

    def hybrid_forward(self, F: Any, x1: Any, x2: Any) -> Any:
        count, share = x1.shape[0], self.smoothing_parameter
        same = F.eye(count, dtype=x1.dtype)
        labels = same * (1 - share) + (1 - same) * share / (count - 1)
        logs = F.log_softmax(-F.square(x1.expand_dims(1) - x2.expand_dims(0)).sum(axis=2))
        return self._weighted(F, labels * (F.log(labels + 1e-12) - logs), None).sum(axis=1)


SigmoidBCELoss = SigmoidBinaryCrossEntropyLoss
SoftmaxCELoss = SoftmaxCrossEntropyLoss
