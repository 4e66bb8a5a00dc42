def describe(a, b=2, *rest, key=None, **others):
    return a, b, rest, key, others


print(describe(1), describe(1, 3, 4, 5, key="k", z=0), describe(*[1, 2], **{"key": 3}))


def counter():
    count = 0

    def step(by=1):
        nonlocal count
        count += by
        return count

    return step


tick, other = counter(), counter()
print(tick(), tick(5), other(), [f(10) for f in [lambda x, k=k: x + k for k in range(3)]])

calls = 0


def fibonacci(n):
    global calls
    calls += 1
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


print(fibonacci(12), calls)

first, *middle, (left, right) = 1, 2, 3, [4, 5]
left, right = right, left
a = b = [first]
print(first, middle, left, right, a is b)

k = "kept"
print([(k, j) for k in range(4) if k % 2 for j in range(k)], k, {k: k * k for k in (1, 2)})
print(any(v > 2 for v in middle), all([]), list(map(str, middle)), list(filter(None, [0, 1])))
print(
    sorted(["bb", "a", "cc"], key=len, reverse=True), list(enumerate("ab", 1)), sep="; ", end="!\n"
)

for n in range(2, 12):
    for divisor in range(2, n):
        if n % divisor == 0:
            break
    else:
        print(n, end=" ")
while n:
    n -= 1
    if n % 3:
        continue
    elif n == 3:
        break
    print(n, end=",")
print()


def attempt(action):
    try:
        result = action()
    except (ZeroDivisionError, KeyError) as error:
        return type(error).__name__
    except Exception as error:
        return "other " + type(error).__name__
    else:
        return result
    finally:
        print("done", end=" ")


for action in (lambda: 1 / 0, lambda: {}["k"], lambda: [][0], lambda: int("x"), lambda: 7):
    print(attempt(action))
try:
    try:
        assert first == 2, f"first is {first}"
    except AssertionError:
        print("again")
        raise
except AssertionError as error:
    print(error, repr(error))
del first
print(attempt(lambda: first), attempt(lambda: describe()))  # noqa: F821
