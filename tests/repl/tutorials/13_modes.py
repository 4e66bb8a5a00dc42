import mxnet as mx
from mxnet import autograd as ag


def show(label):
    print(f"{label:>8}: recording={ag.is_recording()!s:5} training={ag.is_training()}")


show("outside")
with ag.record():
    show("record")
    with ag.pause():
        show("pause")
    with ag.predict_mode():
        show("predict")
with ag.record(train_mode=False), ag.train_mode():
    show("both")
try:
    with ag.record():
        raise ValueError("left early")
except ValueError as error:
    show(str(error))
print(ag.set_recording(True), ag.set_recording(False))

try:
    (mx.nd.ones(2) * 2).backward()
except mx.base.MXNetError:
    print("nothing was recorded")
