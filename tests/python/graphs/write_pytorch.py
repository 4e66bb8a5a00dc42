"""Has PyTorch export models into a folder, by its current exporter and by the older one."""

import sys
from pathlib import Path

import numpy as np
import timm
import torch
from transformers import ViTForImageClassification, WhisperModel

PICTURES = (2, 3, 224, 224)
STEPS, RATE = 5, 0.002


class FirstOutput(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, x):
        return self.model(x)[0]


def mobilenet():
    """Its weights are random, so its statistics are set from a batch."""
    model = timm.create_model("mobilenetv2_100")
    for layer in model.modules():
        layer.momentum = 1.0
    model(torch.randn(8, *PICTURES[1:]))
    return model


MODELS = {
    "resnet18": (lambda: timm.create_model("resnet18.a1_in1k", pretrained=True), PICTURES),
    "resnet50": (lambda: timm.create_model("resnet50.a1_in1k", pretrained=True), PICTURES),
    "mobilenet": (mobilenet, PICTURES),
    "vit": (
        lambda: FirstOutput(
            ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
        ),
        PICTURES,
    ),
    "whisper": (
        lambda: FirstOutput(WhisperModel.from_pretrained("openai/whisper-tiny").encoder),
        (2, 80, 3000),
    ),
}


def export(model, x, path):
    batch = torch.export.Dim("batch")
    torch.onnx.export(model, (x,), path, dynamic_shapes=({0: batch},), verbose=False)


def export_by_tracing(model, x, path, **settings):
    ports = {"input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}}
    torch.onnx.export(model, (x,), path, dynamo=False, opset_version=17, **ports, **settings)


def write_fine_tuning(folder):
    """The norms stay in the file, so that both sides train the same parameters."""
    model = MODELS["resnet18"][0]().eval()
    x, labels = torch.randn(4, 3, 96, 96), torch.randint(1000, (4,))
    export_by_tracing(model, x, folder / "tuning.onnx", do_constant_folding=False)
    optimizer = torch.optim.SGD(model.parameters(), RATE)
    losses = []
    for _ in range(STEPS):
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(x), labels)
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    np.savez(folder / "tuning.npz", x=x, labels=labels, losses=losses, rate=RATE)


def main():
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(1)
    for name, (create, shape) in MODELS.items():
        model, x = create().eval(), torch.randn(shape)
        export(model, x, folder / f"{name}.onnx")
        export_by_tracing(model, x, folder / f"{name}-traced.onnx")
    write_fine_tuning(folder)


if __name__ == "__main__":
    main()
