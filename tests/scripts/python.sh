#!/bin/sh
# python.sh PYTHON PACKAGE DATA MYPY: installs a wheel or a URL into a new environment, and from
# outside the checkout runs the package's tests, trains the MLP, and checks the type stubs.
. tests/scripts/common.sh
tests=$PWD/tests/python/package
manual=$PWD/docs/python.md
cd "$work"
export PYTHONDONTWRITEBYTECODE=1
unset PYTHONPATH MAKEFLAGS

expect "$1" -m venv environment
python=$work/environment/bin/python
expect "$python" -m pip install "$2" -r "$tests/pytest.txt"
expect "$python" -m pytest -q -p no:cacheprovider "$tests"
tail -n 1 output
for kind in cpu gpu; do
    "$python" -m libndarray "$tests/mlp.py" $kind "$3"
done

awk '/^```python/ { is_code = 1; next } /^```/ { is_code = 0 } is_code' "$manual" >manual.py
expect "$python" manual.py

cat >typed.py <<'END'
import libndarray as mx
x: mx.nd.NDArray = mx.nd.linalg.gemm2(mx.nd.ones((2, 2)) + 1, mx.nd.eye(2), alpha=2)
mx.nd.sum(x, axis="rows")
net: mx.gluon.nn.Block = mx.gluon.nn.Dense(2, weight_initializer=mx.init.Xavier())
mx.nd.save("file", [mx.nd.array([1]), mx.nd.random.normal(), net(x)])
END
expect_failure "$4" --strict --python-executable "$python" typed.py
expect_output '^typed.py:3: .*"axis" to "sum" has incompatible type'
expect_output 'Found 1 error'
echo "The Python package works as installed."
