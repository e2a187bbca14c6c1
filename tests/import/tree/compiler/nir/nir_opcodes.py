# The part of the module's interface that rule files and the importer read.
from types import SimpleNamespace


def signature(result, operands, c, lanes=0, properties=""):
    return SimpleNamespace(
        output_type=result, output_size=lanes, input_types=operands, input_sizes=[lanes] * len(operands),
        algebraic_properties=properties, const_expr=c,
    )


opcodes = {
    "iadd": signature("int", ["int", "int"], "src0 + src1", properties="2src_commutative associative"),
    "ineg": signature("int32", ["int32"], "-src0"),
    "blend_acme": signature("float32", ["float32", "float32"], "blend(src0, src1)", properties="2src_commutative"),
    "swap_acme": signature("uint", ["uint"], "dst.x = src0.y; dst.y = src0.x;", lanes=2),
}


def type_sizes(name):
    return [32]
