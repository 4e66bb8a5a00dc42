"""The layers take PyTorch's weights and train as its modules do, and PyTorch takes theirs."""

import numpy as np
import torch
from common import WORK, distance, drive
from torch import nn


class Network(nn.Module):
    """It is the network of data_driver.c."""

    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(4, 8, (3, 2), 2, groups=2)
        self.bn = nn.BatchNorm2d(8)
        self.up = nn.ConvTranspose2d(8, 6, 2, 2, output_padding=1, groups=2)
        self.gn = nn.GroupNorm(3, 6)
        self.embed = nn.Embedding(11, 5)
        self.lstm = nn.LSTM(5, 4, 2, bidirectional=True)
        self.gru = nn.GRU(8, 6, bias=False)
        self.rnn = nn.RNN(6, 8)
        self.relu = nn.RNN(8, 8, nonlinearity="relu")
        self.ln = nn.LayerNorm(8)
        self.own = nn.MultiheadAttention(8, 2, batch_first=True)
        self.cross = nn.MultiheadAttention(8, 4, kdim=63, vdim=63, batch_first=True)
        self.like = nn.MultiheadAttention(8, 1, batch_first=True)
        self.head = nn.Linear(8, 3)

    def forward(self, pictures, tokens):
        x = self.gn(self.up(self.bn(self.conv(pictures)).tanh())).flatten(2)
        y = self.embed(tokens).transpose(0, 1)
        for layer in self.lstm, self.gru, self.rnn, self.relu:
            y = layer(y)[0]
        y = self.ln(y.transpose(0, 1))
        y = y + self.own(y, y, y, attn_mask=torch.ones(7, 7, dtype=bool).triu(1))[0]
        y = y + self.cross(y, x, x)[0]
        return self.head(y + self.like(y, y * y, y * y)[0])


torch.manual_seed(0)
inputs = {"pictures": torch.randn(3, 4, 8, 8), "tokens": torch.randint(11, (3, 7))}
np.savez(WORK / "inputs.npz", **inputs)
network = Network()
np.savez(WORK / "weights.npz", **network.state_dict())
ours = drive("layers", WORK / "inputs.npz", WORK / "weights.npz")

before = network(**inputs)
before.square().mean().backward()
torch.optim.SGD(network.parameters(), 0.1).step()
theirs = {"before": before, "after": network.eval()(**inputs), **network.state_dict()}
del theirs["bn.num_batches_tracked"]
worst = max(distance(ours[name], array.detach().numpy()) for name, array in theirs.items())
assert worst < 1e-4, worst

made = {name: torch.from_numpy(each) for name, each in drive("layers", WORK / "inputs.npz").items()}
after, _ = made.pop("after"), made.pop("before")
network.load_state_dict(made)
assert torch.allclose(network(**inputs), after, atol=1e-4)
print(f"A step of these layers is within {worst:.1e} of PyTorch's, and it loads our weights.")
