"""Random PTX kernels of products and sums, in arrangements that compilers seldom write."""

import random

BITS = {"f32": 32, "f64": 64, "f16": 16, "f16x2": 32, "bf16": 16, "bf16x2": 32, "f32x2": 64}
OLDEST = {"bf16": 90, "bf16x2": 90, "f32x2": 100}  # the first architecture with their arithmetic
CONSTANTS = ["0f3F800000", "0fBF800000", "0f00000000", "0f42040000", "0f40466666"]
FUNCTIONS = ["rcp.approx", "rcp.approx", "ex2.approx", "lg2.approx", "rsqrt.approx"]
OBSTACLES = [
    "@p st.volatile.global.u32 [out], n;",
    "@never st.volatile.global.u32 [out], n;",
    "bar.sync 0;",
    "membar.gl;",
    "div.s32 k, k, n;",
    "div.u32 k, k, n;",
    "@p add.u32 k, k, n;",
    "shfl.sync.bfly.b32 k, k, 1, 31, -1;",
]


class Kernel:
    def __init__(self, rng: random.Random, types: list[str]) -> None:
        self.rng = rng
        self.type = rng.choice(["f32"] * len(types) + types)
        self.bits = BITS[self.type]
        self.flush_odds = rng.choice([0, 0, 0.8, 1]) if self.type in ("f32", "f16") else 0
        self.lines: list[str] = []
        self.pool: list[str] = []  # the values that later statements may use
        self.names = 0

    def name(self) -> str:
        self.names += 1
        return f"v{self.names}"

    def define(self, opcode: str, source: str) -> str:
        value = self.name()
        self.lines.append(f"{opcode}.b{self.bits} {value}, {source};")
        return value

    def load(self) -> str:
        return self.define("ld.volatile.global", "[out]")

    def store(self, value: str) -> None:
        self.lines.append(f"st.volatile.global.b{self.bits} [out], {value};")

    def pick(self) -> str:
        if not self.pool or self.rng.random() < 0.25:
            return self.load()
        return self.rng.choice(self.pool[-4:])

    def factor(self) -> str:
        draw = self.rng.random()
        if draw < 0.12 and self.type == "f32":
            return self.rng.choice(CONSTANTS)
        if draw < 0.16:
            return self.define("mov", f"0x{'4204' * (self.bits // 16)}")
        if draw < 0.24:
            return self.define(*self.rng.choice([("ld.param", "[scale]"), ("ld.const", "[table]")]))
        return self.pick() if draw < 0.35 else self.load()

    def compute(self, operation: str, *sources: str, keep: bool = True) -> None:
        can_flush = operation != "selp"
        flush = ".ftz" if can_flush and self.rng.random() < self.flush_odds else ""
        overwrites = keep and self.pool and self.rng.random() < 0.12
        result = self.rng.choice(self.pool[-6:]) if overwrites else self.name()
        guard = "@p " if overwrites and self.rng.random() < 0.3 else ""
        suffix = self.type if can_flush else f"b{self.bits}"
        self.lines.append(f"{guard}{operation}{flush}.{suffix} {result}, {', '.join(sources)};")
        if keep:
            self.pool.append(result)
        else:
            self.store(result)

    def nested(self, depth: int) -> None:
        label, outer = f"L{self.name()}", list(self.pool)
        if self.rng.random() < 0.5:
            condition = self.rng.choice(["p", "p", "!p", "never", "!never"])
            self.lines.append(f"@{condition} bra {label};")
            self.block(self.rng.randrange(5), depth + 1)
            self.lines.append(f"{label}:")
            self.pool = outer
            return
        pragma = self.rng.choice(["", '.pragma "nounroll";'])
        self.lines.append(f"mov.u32 i{depth}, 0;\n{label}:\n{pragma}")
        self.block(self.rng.randrange(1, 6), depth + 1)
        self.lines.append(f"add.u32 i{depth}, i{depth}, 1;")
        self.lines.append(f"setp.lt.u32 q, i{depth}, {self.rng.choice(['2', 'n'])};")
        self.lines.append(f"@q bra {label};")

    def block(self, length: int, depth: int = 0) -> None:
        is_f32 = self.type == "f32"
        for _ in range(length):
            draw = self.rng.random()
            if draw < 0.3:
                quotients = ["div.approx", "div.full"] * 2 if is_f32 else []
                operation = self.rng.choice(["mul"] * 12 + ["mul.rn", *quotients])
                self.compute(operation, self.factor(), self.factor())
            elif draw < 0.74:
                operation = self.rng.choice(["add", "sub"] * 8 + ["add.rn"])
                self.compute(operation, self.pick(), self.pick(), keep=self.rng.random() < 0.1)
            elif draw < 0.8 and self.type != "f32x2":
                self.compute(self.rng.choice(["neg", "neg", "neg", "abs"]), self.pick())
            elif draw < 0.81:
                self.compute("selp", self.pick(), self.pick(), self.rng.choice(["p", "never"]))
            elif draw < 0.83 and is_f32:
                self.compute(self.rng.choice(FUNCTIONS), self.factor())
            elif draw < 0.85:
                self.store(self.pick())
            elif draw < 0.91:
                self.lines.append(self.rng.choice(OBSTACLES))
            elif depth < 2:
                self.nested(depth)

    def text(self, name: str) -> str:
        self.block(self.rng.randrange(4, 20))
        body = "\n".join(self.lines)
        return f""".visible .entry {name}(.param .u64 to, .param .u32 count, .param .b64 scale) {{
.reg .b{self.bits} v<{self.names + 1}>;
.reg .b64 out;
.reg .b32 n, k, i0, i1;
.reg .pred p, q, never;
ld.param.u64 out, [to];
ld.param.u32 n, [count];
mov.u32 k, %tid.x;
setp.lt.u32 p, k, n;
mov.pred never, 0;
{body}
st.volatile.global.u32 [out], k;
ret;
}}
"""


def random_module(seed: int, kernels: int, architecture: int) -> str:
    rng = random.Random(seed)
    types = [name for name in BITS if architecture >= OLDEST.get(name, 0)]
    header = f".version 9.0\n.target sm_{architecture}\n.address_size 64\n.const .b64 table;\n"
    return header + "".join(Kernel(rng, types).text(f"k{i}") for i in range(kernels))
