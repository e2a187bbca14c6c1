import argparse
import sys

a, b = 'a', 'b'


def mirrored(rule):
    search, *rest = rule
    return [rule, tuple([tuple([search[0], search[2], search[1]]), *rest])]


early = [
    (('blend_acme', a, a), a),
    (('swap_acme', ('swap_acme', a)), a, 'dev && dev->gen >= 7'),
    (('iadd(feeds_address)', a, 'b(is_uniform)'), ('iadd', b, a), 'wide'),
    *mirrored((('isub', 'a@32', -0x8000), ('ineg', a), 'level > 2')),
]

late = []
for op in ['iand', 'ior']:
    late.append(((op, a, a), a))

if __name__ == '__main__':
    parser = argparse.ArgumentParser()
    parser.add_argument('-p', '--import-path', required=True)
    parser.add_argument('--out', required=True)
    parser.add_argument('header')
    args = parser.parse_args()
    sys.path.insert(0, args.import_path)
    import nir_algebraic
    from nir_opcodes import type_sizes

    late += [((f'ixor@{size}', a, a), 0, 'true') for size in type_sizes('int')]
    parameters = [('const struct device *', 'dev'), ('bool', 'wide'), ('unsigned ', 'level'), ('uint8_t', 'unread')]
    print('#include "acme.h"')
    with open(args.out, 'w') as out, open(args.header, 'w'):
        out.write(nir_algebraic.AlgebraicPass('acme_late', late).render())
        out.write(nir_algebraic.AlgebraicPass('acme_early', early, parameters).render())
