"""Running measures of predictions. Each update waits for one or a few numbers."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from . import ndarray as nd
from ._registry import Registry
from .autograd import as_list
from .context import cpu
from .ndarray import NDArray

_registry: Registry["EvalMetric"] = Registry("metric")
register = _registry.register
alias = _registry.alias
Names = Sequence[str] | None


def create(metric: Any, *arguments: Any, **keywords: Any) -> "EvalMetric":
    """From a name, a function of NumPy arrays, or a list of these."""
    if isinstance(metric, list):
        return CompositeEvalMetric([create(each, *arguments, **keywords) for each in metric])
    if callable(metric):
        return CustomMetric(metric, *arguments, **keywords)
    return _registry.create(metric, *arguments, **keywords)


def _pairs(labels: Any, preds: Any) -> Iterator[tuple[NDArray, NDArray]]:
    labels, preds = as_list(labels), as_list(preds)
    if len(labels) != len(preds):
        raise ValueError(f"there are {len(labels)} arrays of labels, but {len(preds)} of preds")
    for label, pred in zip(labels, preds, strict=True):
        yield label.detach().as_in_context(pred.context), pred.detach()


def _flat_pair(label: NDArray, pred: NDArray, dtype: Any) -> tuple[NDArray, NDArray]:
    """Broadcasting one against the other would give a wrong score."""
    if label.size != pred.size:
        raise ValueError(f"labels of shape {label.shape} do not match predictions of {pred.shape}")
    return label.reshape(-1).astype(dtype), pred.reshape(-1).astype(dtype)


class EvalMetric:
    """Derive from it, and in update(labels, preds) add to sum_metric and num_inst. What is local
    counts from the last reset_local, and what is global from the last reset."""

    def __init__(
        self, name: str, output_names: Names = None, label_names: Names = None, **kwargs: Any
    ) -> None:
        self.name = str(name)
        self.output_names = output_names
        self.label_names = label_names
        self._has_global_stats = kwargs.pop("has_global_stats", False)
        self._kwargs = kwargs
        self.reset()

    def __str__(self) -> str:
        return f"EvalMetric: {dict(self.get_name_value())}"

    def get_config(self) -> dict[str, Any]:
        names = {"output_names": self.output_names, "label_names": self.label_names}
        return {**self._kwargs, "metric": type(self).__name__, "name": self.name, **names}

    def update(self, labels: Any, preds: Any) -> None:
        raise NotImplementedError

    def update_dict(self, label: Mapping[str, NDArray], pred: Mapping[str, NDArray]) -> None:
        labels = [label[name] for name in self.label_names or label]
        self.update(labels, [pred[name] for name in self.output_names or pred])

    def _add(self, total: float, count: int) -> None:
        self._has_global_stats = True
        self.sum_metric += total
        self.num_inst += count
        self.global_sum_metric += total
        self.global_num_inst += count

    def reset(self) -> None:
        self.global_sum_metric: float = 0.0
        self.global_num_inst: int = 0
        self.reset_local()

    def reset_local(self) -> None:
        self.sum_metric: float = 0.0
        self.num_inst: int = 0

    def _value(self, total: float, count: int) -> float:
        return total / count if count else math.nan

    def get(self) -> tuple[Any, Any]:
        return self.name, self._value(self.sum_metric, self.num_inst)

    def get_global(self) -> tuple[Any, Any]:
        if not self._has_global_stats:
            return self.get()
        return self.name, self._value(self.global_sum_metric, self.global_num_inst)

    def get_name_value(self) -> list[tuple[str, float]]:
        return list(zip(*map(as_list, self.get()), strict=True))

    def get_global_name_value(self) -> list[tuple[str, float]]:
        return list(zip(*map(as_list, self.get_global()), strict=True))


@alias("composite")
class CompositeEvalMetric(EvalMetric):
    def __init__(self, metrics: Sequence[Any] = (), name: str = "composite", **names: Any) -> None:
        self.metrics = [
            _registry.create(each.pop("metric"), **each) if isinstance(each, dict) else create(each)
            for each in metrics or ()
        ]
        super().__init__(name, **names)

    def add(self, metric: Any) -> None:
        self.metrics.append(create(metric))

    def get_metric(self, index: int) -> EvalMetric:
        return self.metrics[index]

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"metrics": [each.get_config() for each in self.metrics]}

    def update(self, labels: Any, preds: Any) -> None:
        for metric in self.metrics:
            metric.update(labels, preds)

    def update_dict(self, label: Mapping[str, NDArray], pred: Mapping[str, NDArray]) -> None:
        label = {name: label[name] for name in self.label_names or label}
        pred = {name: pred[name] for name in self.output_names or pred}
        for metric in self.metrics:
            metric.update_dict(label, pred)

    def reset(self) -> None:
        for metric in self.metrics:
            metric.reset()

    def reset_local(self) -> None:
        for metric in self.metrics:
            metric.reset_local()

    def get(self) -> tuple[Any, Any]:
        pairs = [pair for metric in self.metrics for pair in metric.get_name_value()]
        return [name for name, _ in pairs], [value for _, value in pairs]

    def get_global(self) -> tuple[Any, Any]:
        pairs = [pair for metric in self.metrics for pair in metric.get_global_name_value()]
        return [name for name, _ in pairs], [value for _, value in pairs]


class _Mean(EvalMetric):
    def update(self, labels: Any, preds: Any) -> None:
        for label, pred in _pairs(labels, preds):
            total, count = self._measure(label, pred)
            self._add(float(total), int(count))

    def _measure(self, label: NDArray, pred: NDArray) -> tuple[NDArray, int | NDArray]:
        raise NotImplementedError


@alias("acc")
class Accuracy(_Mean):
    """Predictions are scores along `axis`, or else classes in the labels' shape."""

    def __init__(self, axis: int = 1, name: str = "accuracy", **names: Any) -> None:
        super().__init__(name, axis=axis, **names)
        self.axis = axis

    def _measure(self, label: NDArray, pred: NDArray) -> tuple[NDArray, int]:
        if pred.shape != label.shape:
            pred = pred.argmax(axis=self.axis, dtype="int32")
        label, pred = _flat_pair(label, pred, "int32")
        return (label == pred).sum(), label.size


@alias("top_k_accuracy", "top_k_acc")
class TopKAccuracy(_Mean):
    def __init__(self, top_k: int = 1, name: str = "top_k_accuracy", **names: Any) -> None:
        suffix = f"_{top_k}"
        super().__init__(name.removesuffix(suffix) + suffix, top_k=top_k, **names)
        self.top_k = top_k

    def _measure(self, label: NDArray, pred: NDArray) -> tuple[NDArray, int]:
        best = pred.topk(k=min(self.top_k, pred.shape[-1]), dtype="int32")
        best = best.reshape(-1, best.shape[-1])
        label, _ = _flat_pair(label, best[:, 0], "int32")
        return (best == label.reshape(-1, 1)).sum(), label.size


class _Error(_Mean):
    """As in MXNet, it is the mean over batches of each batch's own figure."""

    def __init__(self, name: str | None = None, **names: Any) -> None:
        super().__init__(name or type(self).__name__.lower(), **names)

    def _measure(self, label: NDArray, pred: NDArray) -> tuple[NDArray, int]:
        label, pred = _flat_pair(label, pred, "float32")
        return self._of_differences(label - pred), 1

    def _of_differences(self, differences: NDArray) -> NDArray:
        raise NotImplementedError


@register
class MAE(_Error):
    def _of_differences(self, differences: NDArray) -> NDArray:
        return abs(differences).mean()


@register
class MSE(_Error):
    def _of_differences(self, differences: NDArray) -> NDArray:
        return differences.square().mean()


@register
class RMSE(_Error):
    def _of_differences(self, differences: NDArray) -> NDArray:
        return differences.square().mean().sqrt()


def _chances_of(label: NDArray, pred: NDArray, axis: int = -1) -> NDArray:
    rows = pred.moveaxis(axis, -1).reshape(-1, pred.shape[axis])
    return rows.pick(label.reshape(-1)).astype("float32")


@alias("ce")
class CrossEntropy(_Mean):
    """Predictions are probabilities."""

    def __init__(self, eps: float = 1e-12, name: str = "cross-entropy", **names: Any) -> None:
        super().__init__(name, eps=eps, **names)
        self.eps = eps

    def _measure(self, label: NDArray, pred: NDArray) -> tuple[NDArray, int]:
        return -(_chances_of(label, pred) + self.eps).log().sum(), label.size


@alias("nll_loss")
class NegativeLogLikelihood(CrossEntropy):
    def __init__(self, eps: float = 1e-12, name: str = "nll-loss", **names: Any) -> None:
        super().__init__(eps, name, **names)


@register
class Perplexity(_Mean):
    """Predictions are probabilities."""

    def __init__(
        self, ignore_label: int | None, axis: int = -1, name: str = "perplexity", **names: Any
    ) -> None:
        super().__init__(name, ignore_label=ignore_label, axis=axis, **names)
        self.ignore_label = ignore_label
        self.axis = axis

    def _measure(self, label: NDArray, pred: NDArray) -> tuple[NDArray, NDArray]:
        label = label.reshape(-1).astype("int32")
        counts = label.ones_like() if self.ignore_label is None else label != self.ignore_label
        chances = nd.where(counts, _chances_of(label * counts, pred, self.axis), 1)
        return -nd.maximum(chances, 1e-10).log().sum(), counts.sum()

    def _value(self, total: float, count: int) -> float:
        return math.exp(super()._value(total, count))


@register
class Loss(EvalMetric):
    """The mean of the predictions themselves. It ignores the labels."""

    def __init__(self, name: str = "loss", **names: Any) -> None:
        super().__init__(name, **names)

    def update(self, labels: Any, preds: Any) -> None:
        for pred in as_list(preds):
            self._add(float(pred.detach().sum(dtype="float32")), pred.size)


class _OfSums(EvalMetric):
    """A score that follows from sums. A "micro" average is the score of all the sums so far, and a
    "macro" one is the mean of each update's score."""

    _default_name = ""

    def __init__(self, name: str | None = None, average: str = "macro", **names: Any) -> None:
        if average not in ("macro", "micro"):
            raise ValueError(f"average must be macro or micro, but got {average!r}")
        self.average = average
        super().__init__(name or self._default_name, average=average, **names)

    def reset(self) -> None:
        self._global_sums: Counter[Any] = Counter()
        super().reset()

    def reset_local(self) -> None:
        self._sums: Counter[Any] = Counter()
        super().reset_local()

    def update(self, labels: Any, preds: Any) -> None:
        sums: Counter[Any] = Counter()
        count = 0
        for label, pred in _pairs(labels, preds):
            sums.update(self._sums_of(label, pred))
            count += label.size
        if self.average == "macro":
            self._add(self._score(sums), 1)
            return
        self._add(0, count)
        self._sums.update(sums)
        self._global_sums.update(sums)
        self.sum_metric = self._score(self._sums) * self.num_inst
        self.global_sum_metric = self._score(self._global_sums) * self.global_num_inst

    def _sums_of(self, label: NDArray, pred: NDArray) -> Mapping[Any, Any]:
        raise NotImplementedError

    def _score(self, sums: Counter[Any]) -> float:
        raise NotImplementedError


class _OfConfusion(_OfSums):
    """Its sums count each pair of a true class and a predicted one."""

    _is_binary = True

    def _sums_of(self, label: NDArray, pred: NDArray) -> Mapping[Any, Any]:
        if pred.size != label.size:
            pred = pred.argmax(axis=1, dtype="int32")
        label, pred = _flat_pair(label, pred, "int64")
        pairs, counts = (label * 2**32 + pred).unique(return_counts=True)
        found = zip(pairs.asnumpy().tolist(), counts.asnumpy().tolist(), strict=True)
        sums = {divmod(pair, 2**32): count for pair, count in found}
        if self._is_binary and not {true for true, _ in sums} <= {0, 1}:
            raise ValueError(f"{type(self).__name__} takes only the labels 0 and 1")
        return sums


@register
class F1(_OfConfusion):
    _default_name = "f1"

    def _score(self, sums: Counter[Any]) -> float:
        found = 2 * sums[1, 1]
        return found / (found + sums[0, 1] + sums[1, 0]) if found else 0.0


@register
class MCC(_OfConfusion):
    """Matthews's correlation coefficient."""

    _default_name = "mcc"

    def _score(self, sums: Counter[Any]) -> float:
        true: Counter[int] = Counter()
        predicted: Counter[int] = Counter()
        for (label, guess), count in sums.items():
            true[label] += count
            predicted[guess] += count

        def agreement(left: Counter[int], right: Counter[int]) -> int:
            return sum(count * right[kind] for kind, count in left.items())

        count = true.total()
        covariance = count * sum(sums[kind, kind] for kind in true) - agreement(true, predicted)
        spread = (count**2 - agreement(true, true)) * (count**2 - agreement(predicted, predicted))
        return covariance / math.sqrt(spread) if spread else 0.0


@register
class PCC(MCC):
    """The same for any number of classes, over all updates."""

    _default_name = "pcc"
    _is_binary = False

    def __init__(self, name: str | None = None, average: str = "micro", **names: Any) -> None:
        super().__init__(name, average, **names)


@alias("pearsonr")
class PearsonCorrelation(_OfSums):
    _default_name = "pearsonr"

    def reset(self) -> None:
        self._origin: tuple[float, float] | None = None
        super().reset()

    def update(self, labels: Any, preds: Any) -> None:
        self._origin = self._origin if self.average == "micro" else None
        super().update(labels, preds)

    def _sums_of(self, label: NDArray, pred: NDArray) -> Mapping[Any, Any]:
        label, pred = _flat_pair(label.copyto(cpu()), pred.copyto(cpu()), "float64")
        # Measured from a point among the data, a large mean cannot swamp the variance.
        self._origin = self._origin or (float(label[0]), float(pred[0]))
        x, y = label - self._origin[0], pred - self._origin[1]
        terms = {"x": x, "y": y, "xx": x * x, "yy": y * y, "xy": x * y, "count": x.ones_like()}
        return {name: float(term.sum()) for name, term in terms.items()}

    def _score(self, sums: Counter[Any]) -> float:
        xy, xx, yy = (
            sums["count"] * sums[a + b] - sums[a] * sums[b] for a, b in ("xy", "xx", "yy")
        )
        return xy / math.sqrt(xx * yy) if xx * yy > 0 else math.nan


@register
class CustomMetric(EvalMetric):
    """feval(label, pred) gets NumPy arrays, and gives a number or (sum, count)."""

    def __init__(
        self,
        feval: Callable[..., Any],
        name: str | None = None,
        allow_extra_outputs: bool = False,
        **names: Any,
    ) -> None:
        own = f"custom({feval.__name__})" if "<" in feval.__name__ else feval.__name__
        super().__init__(name or own, **names)
        self._feval = feval
        self._allow_extra_outputs = allow_extra_outputs

    def update(self, labels: Any, preds: Any) -> None:
        if self._allow_extra_outputs:
            preds = as_list(preds)[: len(as_list(labels))]
        for label, pred in _pairs(labels, preds):
            result = self._feval(label.asnumpy(), pred.asnumpy())
            self._add(*result if isinstance(result, tuple) else (result, 1))


np = CustomMetric
