/* The GEMM's OpenCL kernels. gemm.h has the arithmetic and the layout of packed B.
 *
 * Each is launched over one axis, rounded up to whole work groups, and is told its true `count`.
 * An operand is a buffer and an offset in bytes, since several may lie in one arena. */

#define OPERAND(name) global uchar *name##_buffer, ulong name##_offset
#define AS(type, name) ((global type *)(name##_buffer + name##_offset))

#define ROWS 4 /* Of the output, for each work item. It has four columns. */

kernel void convert(ulong count, OPERAND(b), OPERAND(to)) {
    size_t index = get_global_id(0);
    if (index < count) {
        AS(uchar, to)[index] = AS(uchar, b)[index] ^ 0x80;
    }
}

/* The sums of `count` lines of a matrix, which may be its rows or its columns. */
kernel void sum_lines(ulong count, OPERAND(from), OPERAND(to), uint length, uint line_stride,
                      uint value_stride, uint flip) {
    size_t line = get_global_id(0);
    if (line < count) {
        uint sum = 0;
        for (ulong index = 0; index < length; index++) {
            sum += AS(uchar, from)[line * line_stride + index * value_stride] ^ flip;
        }
        AS(uint, to)[line] = sum;
    }
}

/* One item writes one column's part of a quad. */
kernel void pack(ulong count, OPERAND(b), OPERAND(to), uint depth, uint columns, uint flip) {
    size_t index = get_global_id(0);
    if (index >= count) {
        return;
    }
    uint quad_count = (depth + 3) / 4;
    ulong column = index / 16 / quad_count * 16 + index % 16;
    ulong first = index / 16 % quad_count * 4;
    for (ulong k = first; k < first + 4; k++) {
        bool is_inside = k < depth && column < columns;
        AS(uchar, to)
        [4 * index + k % 4] = is_inside ? AS(uchar, b)[k * columns + column] ^ flip : 0;
    }
}

int scale(int sum, int multiplier, int shift) {
    long shifted = convert_int_sat((long)sum * (1L << max(-shift, 0)));
    int high = convert_int_sat((shifted * multiplier + (1 << 30)) >> 31);
    int right = max(shift, 0);
    int mask = (int)((1U << right) - 1);
    return (high >> right) + ((high & mask) > (mask >> 1) + (high < 0));
}

/* Four values of B from row `k`. Those past the last column repeat it. */
uint4 load_row(global const uchar *b, ulong k, uint column, uint columns) {
    global const uchar *row = b + k * columns;
    if (columns - column >= 4) {
        return convert_uint4(vload4(0, row + column));
    }
    uint last = columns - 1;
    return (uint4)(row[column], row[min(column + 1, last)], row[min(column + 2, last)], row[last]);
}

/* `scale_stride` is 1 where each column has its own scale, 0 where they share one, and -1 for an
 * int32 output. */
kernel void multiply(ulong count, OPERAND(a), OPERAND(b), OPERAND(row_sums), OPERAND(column_sums),
                     OPERAND(bias), OPERAND(multipliers), OPERAND(shifts), OPERAND(output),
                     uint rows, uint depth, uint columns, uint a_flip, uint b_flip, uint is_packed,
                     uint a_zero_point, uint b_zero_point, uint has_bias, int scale_stride,
                     int zero_point, int least, int most) {
    size_t index = get_global_id(0);
    if (index >= count) {
        return;
    }
    uint groups = (columns + 3) / 4;
    uint first_row = index / groups * ROWS;
    uint first_column = index % groups * 4;
    global const uchar *a[ROWS];
    uint4 sums[ROWS];
    for (uint row = 0; row < ROWS; row++) {
        a[row] = AS(uchar, a) + (ulong)min(first_row + row, rows - 1) * depth;
        sums[row] = 0;
    }
    if (is_packed) {
        ulong panel_bytes = (ulong)((depth + 3) / 4) * 64;
        global const uchar *quads =
            AS(uchar, b) + first_column / 16 * panel_bytes + first_column % 16 * 4;
        for (uint k = 0; k < depth; k += 4) {
            uchar16 quad = vload16(0, quads + (ulong)k * 16);
            /* Past the end, B has zeros, so any value of A will do. */
            uint4 at = min((uint4)(k, k + 1, k + 2, k + 3), depth - 1);
            for (uint row = 0; row < ROWS; row++) {
                sums[row] += (a[row][at.x] ^ a_flip) * convert_uint4(quad.s048c) +
                             (a[row][at.y] ^ a_flip) * convert_uint4(quad.s159d) +
                             (a[row][at.z] ^ a_flip) * convert_uint4(quad.s26ae) +
                             (a[row][at.w] ^ a_flip) * convert_uint4(quad.s37bf);
            }
        }
    } else {
        for (uint k = 0; k < depth; k++) {
            uint4 values = load_row(AS(uchar, b), k, first_column, columns) ^ b_flip;
            for (uint row = 0; row < ROWS; row++) {
                sums[row] += (a[row][k] ^ a_flip) * values;
            }
        }
    }
    for (uint row = 0; row < min((uint)ROWS, rows - first_row); row++) {
        uint products[4];
        vstore4(sums[row], 0, products);
        uint row_term = b_zero_point * (depth * a_zero_point - AS(uint, row_sums)[first_row + row]);
        for (uint column = first_column; column < min(first_column + 4, columns); column++) {
            int sum = as_int(products[column - first_column] + row_term -
                             a_zero_point * AS(uint, column_sums)[column]);
            sum = add_sat(sum, has_bias ? AS(int, bias)[column] : 0);
            ulong at = (ulong)(first_row + row) * columns + column;
            if (scale_stride < 0) {
                AS(int, output)[at] = sum;
            } else {
                uint channel = column * scale_stride;
                int value = scale(sum, AS(int, multipliers)[channel], AS(int, shifts)[channel]);
                AS(uchar, output)
                [at] = (uchar)(clamp(value, least - zero_point, most - zero_point) + zero_point);
            }
        }
    }
}
