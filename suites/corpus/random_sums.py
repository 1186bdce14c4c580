"""Random PTX kernels of products and sums, in arrangements that compilers seldom write."""

import random

BITS = {"f32": 32, "f64": 64, "f16x2": 32}
CONSTANTS = ["0f3F800000", "0fBF800000", "0f42040000", "0f40466666"]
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
    def __init__(self, rng):
        self.rng = rng
        self.type = rng.choice(["f32", "f32", "f32", "f64", "f16x2"])
        self.flush_odds = rng.choice([0, 0, 0.8, 1]) if self.type == "f32" else 0
        self.lines, self.pool, self.names = [], [], 0

    def name(self):
        self.names += 1
        return f"v{self.names}"

    def load(self):
        value = self.name()
        self.lines.append(f"ld.volatile.global.b{BITS[self.type]} {value}, [out];")
        return value

    def store(self, value):
        self.lines.append(f"st.volatile.global.b{BITS[self.type]} [out], {value};")

    def pick(self):
        if not self.pool or self.rng.random() < 0.25:
            return self.load()
        return self.rng.choice(self.pool[-4:])

    def compute(self, operation, *sources, keep=True):
        flush = ".ftz" if self.rng.random() < self.flush_odds else ""
        overwrites = keep and self.pool and self.rng.random() < 0.12
        result = self.rng.choice(self.pool[-6:]) if overwrites else self.name()
        guard = "@p " if overwrites and self.rng.random() < 0.3 else ""
        self.lines.append(f"{guard}{operation}{flush}.{self.type} {result}, {', '.join(sources)};")
        if keep:
            self.pool.append(result)
        else:
            self.store(result)

    def nested(self, depth):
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

    def block(self, length, depth=0):
        for _ in range(length):
            draw = self.rng.random()
            if draw < 0.3:
                operation = "mul"
                if self.type == "f32":
                    operation = self.rng.choice(["mul"] * 6 + ["div.approx", "div.full"])
                is_constant = self.type == "f32" and self.rng.random() < 0.2
                first = self.pick() if self.rng.random() < 0.2 else self.load()
                second = self.rng.choice(CONSTANTS) if is_constant else self.load()
                self.compute(operation, first, second)
            elif draw < 0.78:
                operation = self.rng.choice(["add", "sub"] * 8 + ["add.rn"])
                self.compute(operation, self.pick(), self.pick(), keep=self.rng.random() < 0.1)
            elif draw < 0.85:
                self.compute("neg", self.pick())
            elif draw < 0.87:
                self.store(self.pick())
            elif draw < 0.92:
                self.lines.append(self.rng.choice(OBSTACLES))
            elif depth < 2:
                self.nested(depth)

    def text(self, name):
        self.block(self.rng.randrange(4, 20))
        body = "\n".join(self.lines)
        return f""".visible .entry {name}(.param .u64 address, .param .u32 count) {{
.reg .b{BITS[self.type]} v<{self.names + 1}>;
.reg .b64 out;
.reg .b32 n, k, i0, i1;
.reg .pred p, q, never;
ld.param.u64 out, [address];
ld.param.u32 n, [count];
mov.u32 k, %tid.x;
setp.lt.u32 p, k, n;
mov.pred never, 0;
{body}
st.volatile.global.u32 [out], k;
ret;
}}
"""


def random_module(seed, kernels):
    rng = random.Random(seed)
    header = ".version 9.0\n.target sm_80\n.address_size 64\n"
    return header + "".join(Kernel(rng).text(f"k{i}") for i in range(kernels))
