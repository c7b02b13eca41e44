/* One number as text. Each `put_` function writes at `out`, which has room for LONGEST bytes, and returns the end. */
#include <float.h>
#include <math.h>
#include <stdio.h>

#define LONGEST 352 /* `%f` of the largest double takes 317 bytes */
#define EIGHT_DIGITS 100000000
#define LEAST_POWER (-292)
#define GREATEST_POWER 324

static char digit_quads[10000][4]; /* "0000" to "9999" */
static char short_wholes[1000][8]; /* "0." to "999."; the last byte holds the length */
static uint64_t small_powers[20];
static uint64_t powers_of_ten[GREATEST_POWER - LEAST_POWER + 1][2]; /* the leading 128 bits, rounded up */
/* For each exponent of a float32: what turns its 24 bits into tens of units, and how far off a number may be and still
 * round to it. The units are those of `shortest_digits`, and a ten is 2**36. */
typedef struct { uint64_t factor, reach; int shift, power; } Scale;
static Scale float32_scales[256];

/* The floors of two logarithms, in fixed point. */
static inline int log10_of_two_to(int exponent, int times_three_quarters) {
    return (exponent * 1262611 - (times_three_quarters ? 524031 : 0)) >> 22;
}

static inline int log2_of_ten_to(int power) { return power * 1741647 >> 19; }

static int bit_of(const uint32_t *number, int bit) { return number[bit / 32] >> bit % 32 & 1; }

/* Multiplies or divides a long integer by ten, again and again. */
static void fill_powers(int step) {
    enum { WORDS = 40 };
    uint32_t number[WORDS] = {0};
    number[step > 0 ? 4 : WORDS - 1] = 1;
    for (int power = 0; power >= LEAST_POWER && power <= GREATEST_POWER; power += step) {
        uint64_t leading[2] = {0, 0}, carry = 0;
        int bit = 32 * WORDS - 1;
        while (!bit_of(number, bit)) bit -= number[bit / 32] ? 1 : 32;
        for (int i = 0; i < 128; i++) leading[i / 64] = leading[i / 64] << 1 | bit_of(number, bit - i);
        leading[1]++;
        memcpy(powers_of_ten[power - LEAST_POWER], leading, sizeof leading);
        for (int i = 0; i < WORDS; i++) {
            uint32_t *word = &number[step > 0 ? i : WORDS - 1 - i];
            uint64_t wide = step > 0 ? *word * (uint64_t)10 + carry : carry << 32 | *word;
            *word = (uint32_t)(step > 0 ? wide : wide / 10);
            carry = step > 0 ? wide >> 32 : wide % 10;
        }
    }
}

void fill_digit_tables(void) {
    for (int i = 0; i < 10000; i++)
        for (int place = 3, rest = i; place >= 0; place--, rest /= 10) digit_quads[i][place] = (char)('0' + rest % 10);
    for (int i = 0; i < 1000; i++) short_wholes[i][7] = (char)snprintf(short_wholes[i], 7, "%d.", i);
    for (int i = 0; i < 20; i++) small_powers[i] = i ? 10 * small_powers[i - 1] : 1;
    fill_powers(1);
    fill_powers(-1);
    for (int biased = 0; biased < 256; biased++) {
        int power = log10_of_two_to(biased - 150, 0), shift = biased - 150 + log2_of_ten_to(-power - 1) + 37;
        uint64_t factor = powers_of_ten[-power - 1 - LEAST_POWER][0];
        float32_scales[biased] = (Scale){factor, factor >> (65 - shift), shift, power};
    }
}

static inline char *put_bytes(char *out, const char *bytes, size_t size) {
    memcpy(out, bytes, size);
    return out + size;
}

static inline char *put_repeated(char *out, char letter, size_t count) {
    memset(out, letter, count);
    return out + count;
}

static inline char *put_word(char *out, const char *word) { return put_bytes(out, word, strlen(word)); }

/* Signs are random in real data, so a branch would often be mispredicted. */
static inline char *put_sign(char *out, int negative) {
    *out = '-';
    return out + (negative != 0);
}

/* The last `count` of eight digits. The lengths of numbers are random too, so this always stores eight bytes. */
static inline char *put_eight(char *out, uint32_t number, int count) {
    uint32_t first, last;
    memcpy(&first, digit_quads[number / 10000], 4);
    memcpy(&last, digit_quads[number % 10000], 4);
    uint64_t text = (first | (uint64_t)last << 32) >> 8 * (8 - count);
    memcpy(out, &text, 8);
    return out + count;
}

static inline char *put_digits(char *out, uint64_t number, int count) {
    if (count <= 8) return put_eight(out, (uint32_t)number, count);
    uint64_t high = number / EIGHT_DIGITS;
    if (count > 16) out = put_eight(out, (uint32_t)(high / EIGHT_DIGITS), count - 16);
    out = put_eight(out, high % EIGHT_DIGITS, Py_MIN(count - 8, 8));
    return put_eight(out, number % EIGHT_DIGITS, 8);
}

static inline int count_digits(uint64_t number) {
    int count = 1;
    for (; number >= EIGHT_DIGITS; number /= EIGHT_DIGITS) count += 8;
    count += (number >= 10) + (number >= 100) + (number >= 1000);
    return count + (number >= 10000) + (number >= 100000) + (number >= 1000000) + (number >= 10000000);
}

static inline char *put_unsigned(char *out, uint64_t number) { return put_digits(out, number, count_digits(number)); }

static inline char *put_signed(char *out, int64_t number) {
    return put_unsigned(put_sign(out, number < 0), number < 0 ? 0 - (uint64_t)number : (uint64_t)number);
}

static char *put_hex(char *out, uint64_t number, int count) {
    while (count < 16 && number >> 4 * count) count++;
    while (count--) *out++ = "0123456789abcdef"[number >> 4 * count & 15];
    return out;
}

/* C's `%f` of a finite number. */
static char *put_fixed(char *out, double number) {
    char text[LONGEST];
    int length = snprintf(text, sizeof text, "%f", number);
    out = put_bytes(out, text, strspn(text, "-0123456789"));
    *out = '.'; /* whatever the locale has */
    return put_bytes(out + 1, text + length - 6, 6);
}

static inline char *put_decimal(char *out, uint64_t whole, uint64_t fraction, int decimals) {
    if (whole < 1000) out = (char *)memcpy(out, short_wholes[whole], 8) + short_wholes[whole][7];
    else out = put_word(put_unsigned(out, whole), ".");
    return put_digits(out, fraction, decimals);
}

static inline char *put_fixed_float32(char *out, float number) {
    if (!(fabsf(number) < 4e9f)) return put_fixed(out, number);
    /* A float32 times a million is exact in a double, and adding 2**52 rounds it to the nearest, ties to even. */
    uint64_t millionths = (uint64_t)(int64_t)(fabsf(number) * 1e6 + 0x1p52) - ((uint64_t)1 << 52);
    return put_decimal(put_sign(out, signbit(number)), millionths / 1000000, millionths % 1000000, 6);
}

static inline uint64_t high_product(uint64_t a, uint64_t b) {
#if defined(__SIZEOF_INT128__) && !defined(PORTABLE_PRODUCT)
    return (uint64_t)(__extension__(unsigned __int128) a * b >> 64);
#else
    uint64_t first = (a >> 32) * (uint32_t)b + ((uint64_t)(uint32_t)a * (uint32_t)b >> 32);
    uint64_t second = (b >> 32) * (uint32_t)a + (uint32_t)first;
    return (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32);
#endif
}

/* The product over 2**128, made odd if a fraction was cut off. */
static inline uint64_t scale(const uint64_t power[2], uint64_t number) {
    uint64_t low = high_product(power[1], number), fraction = power[0] * number + low;
    return (high_product(power[0], number) + (fraction < low)) | (fraction > 1);
}

typedef struct { uint64_t digits; int power; } Decimal; /* digits times a power of ten */

/* The fewest digits that read back as the float with these bits, but for closing zeros, by Raffaello Giulietti's
 * Schubfach method. The power is chosen so that the numbers which round to the float span one to ten units. So at most
 * one multiple of ten is among them, and if none is, one of the float's two neighbouring integers is. */
static Decimal shortest_digits(uint64_t bits, int single) {
    const int fraction_bits = single ? 23 : 52, bias = single ? 127 : 1023;
    uint64_t one = (uint64_t)1 << fraction_bits, fraction = bits & (one - 1), biased = bits >> fraction_bits;
    uint64_t whole = biased ? one | fraction : fraction, odd = whole & 1;
    int exponent = (biased ? (int)biased : 1) - bias - fraction_bits, narrow_below = !fraction && biased > 1;
    int power = log10_of_two_to(exponent, narrow_below), shift = exponent + log2_of_ten_to(-power) + 1;
    const uint64_t *factor = powers_of_ten[-power - LEAST_POWER];
    /* All three count quarters of a unit. */
    uint64_t least = scale(factor, (4 * whole - 2 + narrow_below) << shift) + odd;
    uint64_t exact = scale(factor, 4 * whole << shift);
    uint64_t greatest = scale(factor, (4 * whole + 2) << shift) - odd;
    uint64_t below = exact / 4, tens = below / 10;
    int up_fits = 4 * below + 4 <= greatest, down_fits = least <= 4 * below, up_is_nearer = exact % 4 + below % 2 > 2;
    int ten_up_fits = 40 * tens + 40 <= greatest, ten_down_fits = least <= 40 * tens;
    int by_ten = (tens != 0) & (ten_up_fits != ten_down_fits);
    uint64_t candidates[2] = {below + (up_fits & (up_is_nearer | !down_fits)), tens + ten_up_fits};
    return (Decimal){candidates[by_ten], power + by_ten};
}

static inline int is_close(uint64_t a, uint64_t b) { return a - b + 32 < 64; }

static inline int is_whole(uint64_t product) { return (product + 32) << 28 < (uint64_t)64 << 28; }

/* The same for a float32, from one product. Its last bits are rounded, so where they could decide, the above does. */
static inline Decimal shortest_float32_digits(uint32_t signed_bits) {
    uint32_t bits = signed_bits & 0x7FFFFFFF;
    const uint64_t ten = (uint64_t)1 << 36;
    Scale own = float32_scales[bits >> 23];
    uint64_t product = high_product(own.factor, (uint64_t)((bits & 0x7FFFFF) | 0x800000) << own.shift);
    uint64_t tens = (product + own.reach) / ten, above_ten = (product + own.reach) % ten;
    uint64_t units = 10 * product + ten / 2;
    int is_irregular = bits >> 23 == 0 || bits << 9 == 0;
    if (is_irregular || is_close(above_ten, 2 * own.reach) || is_whole(above_ten) || is_whole(units))
        return bits ? shortest_digits(bits, 1) : (Decimal){0, 0};
    uint64_t by_ten = above_ten < 2 * own.reach, candidates[2] = {units / ten, tens};
    return (Decimal){candidates[by_ten], own.power + (int)by_ten};
}

static char *put_scientific(char *out, uint64_t digits, int power, int as_repr) {
    int count = count_digits(digits), exponent = count + power - 1;
    put_digits(out + 1, digits, count);
    out[0] = out[1];
    out[1] = '.';
    out = put_word(out + count + (count > 1), exponent > 0 ? "e+" : "e-");
    if (as_repr && abs(exponent) < 10) *out++ = '0';
    return put_unsigned(out, abs(exponent));
}

/* The digits stand for the number, and never cross an integer, which is a float itself where there is no exponent. */
static inline char *put_shortest(char *out, double number, Decimal decimal, int is_scientific, int as_repr) {
    uint64_t digits = decimal.digits;
    int power = decimal.power;
    out = put_sign(out, signbit(number));
    if (!digits) return put_word(out, "0.0");
    for (; digits % 10 == 0; digits /= 10) power++;
    if (is_scientific) return put_scientific(out, digits, power, as_repr);
    if (power >= 0) return put_word(put_repeated(put_unsigned(out, digits), '0', power), ".0");
    uint64_t whole = (uint64_t)(int64_t)fabs(number);
    return put_decimal(out, whole, digits - whole * small_powers[Py_MIN(-power, 19)], -power);
}

/* A finite number with its fewest digits, in the style of orjson or of Python's `repr`. */
static char *put_shortest_float64(char *out, double number, int as_repr) {
    double size = fabs(number);
    uint64_t bits;
    memcpy(&bits, &size, sizeof bits);
    Decimal decimal = bits ? shortest_digits(bits, 0) : (Decimal){0, 0};
    return put_shortest(out, number, decimal, size >= 1e16 || size < (as_repr ? 1e-4 : 1e-5), as_repr);
}

static inline char *put_shortest_float32(char *out, float number, Decimal decimal) {
    float size = fabsf(number);
    int is_scientific = size >= 1e13f || size < 1e-6f;
    /* The digits of this one float32, read as a double first, round to its neighbour. */
    if (is_scientific && size == 7.038530691851209e-26f) return put_shortest_float64(out, number, 0);
    return put_shortest(out, number, decimal, is_scientific, 0);
}
