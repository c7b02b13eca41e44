"""Which call a desc comes from. The expected descs are worked out by hand, by the rules of C++."""

import pytest

from dumpview.api.source import kernel_in
from dumpview.model.errors import OptionError


@pytest.fixture
def kernel(put, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(text, **headers):
        put(text, "k.cpp")
        for name, header in headers.items():
            put(header, f"{name}.h")
        return kernel_in(tmp_path)

    return read


def table(source, descs=range(1000)):
    """Each desc that has calls, with them as `expression@line`."""
    found = {desc: [f"{one.expression}@{one.location.split(':')[1]}" for one in source.calls(desc)] for desc in descs}
    return {desc: " ".join(calls) for desc, calls in found.items() if calls}


PRELUDE = """
#define SUM 10 + 1 /* no brackets */
#define ID(stage, part) ((stage) * 100 + \\
                         (part))
#define NAMED(name) DESC_##name
constexpr uint32_t BASE = 40, DESC_out{77};
__aicore__ constexpr uint32_t Stage(uint32_t n) { return BASE + n * 2; }
static const int TWICE = BASE * 2;
enum Plain : uint32_t { FIRST, SECOND, TENTH = 10, ELEVENTH };
enum class A { X = 21, Y };
enum class B { X = 31, Y };
namespace dbg { constexpr int BASE = 50; struct Ids { static constexpr int IN = BASE + 1, OUT = IN + 1; }; }
"""


@pytest.mark.parametrize(
    ("written", "desc"),
    [
        *[("0x1F", 31), ("017", 15), ("0b101", 5), ("7UL", 7), ("0", 0), ("1'0", 10), ("(uint32_t)9", 9)],
        *[("uint32_t(9)", 9), ("uint32_t{9}", 9), ("static_cast<uint32_t>(B::Y)", 32), ("(uint32_t)A::X", 21)],
        *[("BASE+1", 41), ("BASE-1", 39), ("BASE -1", 39), ("(BASE) + 1", 41), ("(BASE) * 2", 80), ("TWICE / 3", 26)],
        *[("(BASE) - (SECOND)", 39), ("SECOND", 1), ("ELEVENTH", 11), ("Plain::TENTH", 10), ("dbg::BASE", 50)],
        *[("dbg::Ids::OUT", 52), ("SUM * 2", 12), ("ID(2, ID(0, 3))", 203), ("NAMED(out)", 77), ("1 << 4 | 3", 19)],
        *[("ID(BASE, 1) % 1000", 1), ("::BASE", 40), ("ID(1, 2) + ID(3, 4)", 406), ("BASE + -1", 39)],
        ("Stage(1 + 2)", 46),
    ],
)
def test_a_constant_desc(kernel, written, desc):
    assert table(kernel(f"DumpTensor(x, {written}, 8);", ids=PRELUDE)) == {desc: "x@1"}


def test_only_live_calls_count(kernel):
    source = kernel(r"""// DumpTensor(no, 1, 8);
/* DumpTensor(no, 2, 8);
   */ printf("DumpTensor(no, 3, 8) \" // /*", '"'); DumpTensor(a, 4, 8); AscendC::DumpTensor<half>(b, 5, 8);
#if 0
  it's DumpTensor(no, 6, 8);
  #ifdef X
  #else
  DumpTensor(no, 7, 8);
  #endif
#elif defined(Y)
  DumpAccChkPoint(buf.Get<half, 2>()[f(1, 2)], // why
      8, 0, 8);
#endif
#if 1
  DumpTensor(c, 9, 8, shape);
#else
  DumpTensor(no, 10, 8);
#endif
MyDumpTensor(no, 11, 8); auto s = R"(" DumpTensor(no, 12, 8))";
template <typename T> __aicore__ inline void DumpTensor(const LocalTensor<T> &t, uint32_t desc, uint32_t size);
""")
    assert table(source) == {4: "a@3", 5: "b@3", 8: "buf.Get<half, 2>()[f(1, 2)]@11", 9: "c@15"}
    assert source.calls(9) == [("c", "k.cpp:15", "DumpTensor(c, 9, 8, shape);")]


def test_names_are_looked_up_in_their_scope(kernel):
    source = kernel("""constexpr int ID = 1;
template <typename T> class A { static constexpr int ID = 2; __aicore__ inline void Run(__gm__ T *p); };
class B { __aicore__ inline void Run() { if ASCEND_IS_AIV { DumpTensor(b, ID, 8); } } static constexpr int ID = 3; };
template <typename T> __aicore__ inline void A<T>::Run(__gm__ T *p) { DumpTensor(a, ID, 8); }
extern "C" __global__ __aicore__ void k(GM_ADDR x) { { const int ID = 4; DumpTensor(inner, ID, 8); }
  DumpTensor(outer, ID, 8); }
void host() { k<<<8, nullptr, stream>>>(x); }
""")
    assert table(source) == {1: "outer@6", 2: "a@4", 3: "b@3", 4: "inner@5"}


def test_line_as_desc(kernel):
    source = kernel("""#define HERE(t) DumpTensor(t, __LINE__, 8)
HERE(a);
HERE(
  b);
DumpTensor(c,
  __LINE__ + 100, 8);
""")
    assert table(source) == {2: "a@2", 3: "b@3", 4: "b@3", 105: "c@5", 106: "c@5"}


def test_wrappers_give_the_place_of_their_use(kernel):
    header = """#ifdef DEBUG
#define DUMP(t, id) do { /* core 0 */ if (GetBlockIdx() == 0) { \\
    AscendC::DumpTensor((t), (id), (t).GetSize()); } } while (0)
#else
#define DUMP(t, id)
#endif
#define ALL(...) DumpTensor(__VA_ARGS__)
#define ALIAS AscendC::DumpTensor
#define BOTH(t, id) DUMP(t##Re, id); DUMP(t##Im, id + 1)
template <typename T> __aicore__ inline void Peek(const LocalTensor<T> &t, uint32_t id = 9, int n = 8)
{ const uint32_t desc = 100 + id; PipeBarrier<PIPE_ALL>(); DUMP(t[n], desc); }
__aicore__ inline void Outer(LocalTensor<half> u, int k) { Peek(u, k * 2, 4); }
template <uint32_t N, typename T> void Fixed(T &t) { DumpTensor(t, N, 8); }
"""
    source = kernel(
        """void Compute() {
  DUMP(a, 1)
  ALL(b, 2, 8);
  ALIAS(c, 3, 8);
  BOTH(d, 4);
  Peek<half>(e, 6, 0);
  Outer(f, 4);
  Peek(g);
  Fixed<7>(h);
  auto look = [&](auto &t, int id) { DumpTensor(t, id, 8); };
  look(i, 8);
}""",
        debug=header,
    )
    of_macros = {1: "a@2", 2: "b@3", 3: "c@4", 4: "dRe@5", 5: "dIm@5"}
    assert table(source) == of_macros | {106: "e[0]@6", 108: "f[4]@7", 109: "g[n]@8", 7: "h@9", 8: "i@11"}


def test_a_function_that_computes_is_no_wrapper(kernel):
    source = kernel("""class K {
  void Process() { for (int32_t i = 0; i < TILES * 2; i++) { Compute(i); Soft(y, i); } }
  void Compute(int32_t progress) { Add(z, x, y, 8);
    DumpTensor(z, progress, 8); }
  void Soft(LocalTensor<half> &dst, int i) { Exp(dst, dst, 8); DumpTensor(dst, 10 + i, 8); }
  static constexpr int TILES = 1;
};""")
    assert table(source) == {0: "z@4", 1: "z@4", 10: "dst@5", 11: "dst@5"}


def test_loops_with_constant_bounds(kernel):
    source = kernel("""for (int i = 0; i < 2; ++i) for (int j = 1; j <= 3; j += 2) DumpTensor(a, 100 + i * 10 + j, 8);
for (int i = 0; i < n; i++) DumpTensor(b, 200 + i % 2, 8);
DumpTensor(c, last ? 201 : 7, 8);""")
    assert table(source) == {**dict.fromkeys([101, 103, 111, 113], "a@1"), 200: "b@2", 201: "b@2 c@3", 7: "c@3"}


def test_open_ranges(kernel):
    source = kernel("""for (uint32_t i = 0; i < this->tiles; i++) {
  DumpTensor(a, 100 + i, 8);
  DumpTensor(b, 200 + AscendC::GetBlockIdx(), 8);
  DumpTensor(c, 105, 8);
}""")
    expected = {100: "a@2", 105: "c@4", 199: "a@2", 200: "b@3", 247: "b@3", 350: "a@2 b@3"}
    assert table(source, [99, *expected]) == expected


def test_open_ranges_with_a_stride(kernel):
    source = kernel("DumpTensor(a, turn * 10 + 1, 8);\nDumpTensor(b, turn * 10 + 2, 8);")
    assert table(source, range(20, 30)) == {21: "a@1", 22: "b@2"}


def test_a_variable_that_changes_is_no_constant(kernel):
    source = kernel("void f() { uint32_t id = 50;\nDumpTensor(a, id++, 8);\nDumpTensor(b, id++, 8); }")
    assert table(source, [49, 51]) == {51: "a@2 b@3"}


def test_an_unknown_constant_is_not_guessed(kernel):
    source = kernel("DumpTensor(a, MISSING + 1, 8);\nDumpTensor(b, ns::missing + i, 8);")
    assert table(source) == {} and [call.expression for call in source.unresolved] == ["a", "b"]


@pytest.mark.parametrize(
    "text",
    [
        "#define A (B + B)\n#define B (A + A)\nDumpTensor(x, A, 8);",
        "#define F(t) G(t) G(t)\n#define G(t) F(t) DumpTensor(t, UNKNOWN, 8)\nF(x);",
        "".join(f"#define M{n + 1}(t) M{n}(t + t); M{n}(t)\n" for n in range(9))
        + "#define M0(t) DumpTensor(t, t)\nM9(X);",
        "".join(f"constexpr int C{n + 1} = C{n} * C{n};\n" for n in range(60)) + "int C0 = 9; DumpTensor(x, C60, 8);",
        "DumpTensor(x, 1 << 99999999999, 8); DumpTensor(x, 1 / 0, 8); DumpTensor(x, " + "9" * 5000 + ", 8);",
        "DumpTensor(x, " + "(" * 1500 + "A" + ")" * 1500 + ", 8);" + "{" * 2000,
        "for (long i = 0; i < 0xffffffffffffffff; i++) DumpTensor(x, 5000 + i, 8);",
        "void Dump(T t, int id) { DumpTensor(t, id, 8); Dump(t, id); } void f() { Dump(x, 5000); }",
        "DumpTensor(x, , 8); DumpTensor(); DumpTensor(x, 1.5, 8); DumpTensor(x, /* ",
    ],
    ids=range(9),
)
def test_circles_huge_numbers_and_broken_text(kernel, text):
    assert table(kernel(text)) == {}


@pytest.mark.parametrize("encoding", ["gbk", "utf-8-sig", "utf-16"])
def test_files_as_people_save_them(kernel, encoding):
    text = "#define ID \\\r\n 5 // 打印张量的编号\r\n/* 输出結果 */ DumpTensor(z, ID, 8);\r\n"
    assert kernel(text.encode(encoding)).calls(5) == [("z", "k.cpp:3", "/* 输出結果 */ DumpTensor(z, ID, 8);")]


def test_paths(put, tmp_path, monkeypatch):
    for number, name in enumerate(["here/op/a.asc", "here/op/b.txt", "here/op/.git/c.h", "other/d.txt"]):
        put(f"DumpTensor(x, {number}, 8);", name)
    monkeypatch.chdir(tmp_path / "here")
    source = kernel_in([tmp_path / "here/op", "./op/a.asc", "../other/d.txt"])
    assert [call.location for desc in range(4) for call in source.calls(desc)] == ["op/a.asc:1", "../other/d.txt:1"]
    with pytest.raises(OptionError, match=r"--source gone\.cpp: No such file"):
        kernel_in("gone.cpp")
    with pytest.raises(OptionError, match="the folder has no file that ends in"):
        kernel_in("../other")


def test_a_macro_that_is_used_without_a_semicolon(kernel):
    text = """#define SHOW(on, x, id) if (on) { DumpTensor(x, id, 8); }
void Run() {
    SHOW(debug, a, FIRST)
    Add(b, a, a);
    SHOW(debug, b, FIRST + 1)
}
constexpr int FIRST = 5;
"""
    assert table(kernel(text)) == {5: "a@3", 6: "b@5"}
