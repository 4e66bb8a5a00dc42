import math

print(7 // 2, -7 // 2, 7 % -3, 2**10, 2**-1, -(2**2), 7 / 2, 7.5 // 2, -7.5 % 2, divmod(-7, 2))
print(1 + 2 * 3 - 4 / 8, 1 << 4 | 3 & 2 ^ 8, ~5, True + True, 0x1F, 0b101, 0o17, 1_000, 1e3, 0.5e-7)
print(
    0.1 + 0.2, 1e16, 1e15, 1 / 3, -0.0, float("inf"), 123456789.125, 5e-324, int("-12"), int(-2.7)
)
print(round(2.5), round(3.5), round(2.675, 2), round(1234, -2), abs(-0.5), pow(2, 5))
print(1 < 2 < 3, 1 < 3 < 2, 1 == 1.0, None is None, 2 not in [1], (1, 2) < (1, 3), "a" < "b")
print(0 or "x", 1 and [], not (), "yes" if {} else "no", min(3, 1), max([1, 5], key=lambda v: -v))
print(math.sqrt(2), math.floor(-1.5), math.ceil(1.2), math.log(8, 2), math.pi, math.isnan(math.nan))

s = "héllo, wörld"
print(
    len(s), s[1], s[-5:], s[::-1], "wö" in s, s.split(", "), "-".join("abc"), "ab" * 2, s.find("w")
)
print(" pad ".strip(), "a b  c".split(), "Ab".upper(), s.replace("l", "L"), s.startswith("hé"))
print(
    repr("it's"),
    repr("a\"b'c\n"),
    r"\n",
    "\x41\u00e9\101",
    """two
lines""",
    chr(955),
    ord("λ"),
    "abc".rjust(5, "."),
)

n, v = 42, 1234.5678
print(
    f"{n:5d}|{n:<5}|{n:^6}|{n:05d}|{n:+}|{n:#x}|{n:b}",
    f"{v:,.2f}|{v:10.3e}|{v:g}|{v:.3}|{0.256:.1%}",
)
print(
    f"{n=} {v = :.1f} {s!r:>16} {{}} {v:{n // 4}.{1 + 1}f} {[n, v][0]} {n != 1}",
    f"{100.0:.4} {'x':*^5}",
)
print("%5d|%-5d|%05.1f|%s|%r|%e|%%|%x|%+.2f|%3s|%.3g" % (n, n, 2.25, s, s, v, 255, 1, "a", v))
print(
    "%(a)s %(b).1f" % {"a": 1, "b": 2},
    "{} {:.2f} {name:>4} {{}}".format(1, 2, name="n"),
    "{1}{0}".format("a", "b"),
)

items = [3, 1, 2]
items += [5]
items.append(4)
items.insert(0, 9)
items[1:3] = [7, 7, 7]
del items[::3]
print(items, items.pop(), items.index(7), items.count(7), sorted(items, reverse=True), items * 2)
print((1,), (), (1, 2) + (3,), list(range(10, 0, -3)), range(5), list(reversed(items)), tuple("ab"))
table = {"b": 1, (1, 2): [2], 3: None}
table["a"] = table.get("b", 0) + table.pop("z", 5)
del table[3]
table.update(c=1.5)
print(
    table, len(table), "a" in table, list(table.items()), {**table, "b": 0}, dict(zip("xy", [1, 2]))
)
print(
    type(1),
    type("a").__name__,
    isinstance(True, int),
    isinstance(1, (str, float)),
    type([]) is list,
)
