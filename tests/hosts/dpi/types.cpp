// The C side of types.sv. It prints between the design's own lines.
#include "Vtb__Dpi.h"

#include <cstdio>
#include <iostream>
#include <string>

int twice(int v) { return 2 * v; }

char integers(char a, unsigned short b, int* c, unsigned long long* d) {
    *c = *c * 3 + a;
    *d = 0xf000000000000000ULL + b;
    return static_cast<char>(a - 1);
}

double many(double a, double b, double c, double d, double e, double f, double g, double h, double i, int j, int k,
            int l, int m, int n, int o, int p, double* q) {
    *q += i / 4;
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + j + 2 * k + 3 * l + 4 * m + 5 * n +
           6 * o + 7 * p;
}

svLogic scalars(svBit a, svLogic b, svBit* c, svLogic* d) {
    *c = a ^ b;
    *d = *d == sv_1 ? sv_0 : sv_1;
    return a & b;
}

svBitVecVal vectors(const svLogicVecVal* a, svLogicVecVal* b, svBitVecVal* c, svLogicVecVal* d) {
    b->aval -= a[1].aval;
    c[0] = a[0].aval + 0x80000000U;
    c[1] = 0x5c;
    d[0] = d[1] = d[2] = {0, 0};
    svLogicVecVal part{};
    svGetPartselLogic(&part, a, 28, 12);
    svPutPartselLogic(d, part, 26, 12);
    svPutBitselLogic(d, 64, svGetBitselLogic(a, 0));
    svPutBitselBit(c, 33, svGetBitselBit(c, 1));
    return 0x40 + a[0].aval;
}

void strings(const char* a, const char** b, const char** c) {
    static std::string grown;
    grown = std::string(*b) + "<" + a + ">";
    *b = grown.c_str();
    *c = *a == 0 ? "none" : "";
}

int enums(char a) { return a; }

void sized(const short* a, svBitVecVal* b, double* c) {
    std::cout << "C has";
    for (int i = 0; i < 6; ++i) std::cout << ' ' << a[i];
    std::cout << '\n';
    for (int i = 0; i < 4; ++i) b[i] = a[i] & 0xff;
    c[0] = a[1] / 2.0;
    c[1] = a[5] / 4.0;
}

void shape(const svOpenArrayHandle a) {
    std::printf("%d dimensions", svDimensions(a));
    for (int d = 0; d <= 2; ++d)
        std::printf(" [%d:%d] %d to %d by %d of %d", svLeft(a, d), svRight(a, d), svLow(a, d), svHigh(a, d),
                    svIncrement(a, d), svSize(a, d));
    svLogicVecVal first{};
    svLogicVecVal last{};
    svGetLogicArrElem2VecVal(&first, a, 2, 1);
    svGetLogicArrElemVecVal(&last, a, 3, -1);
    std::printf(": %u %u\n", first.aval, last.aval);
}

void bits(const svOpenArrayHandle a, const svOpenArrayHandle b, const svOpenArrayHandle c) {
    svPutBitArrElem1(c, !svGetBitArrElem1(a, 3), 0);
    svPutBitArrElem(c, svGetBitArrElem1(a, 4), 1);
    for (unsigned i = 0; i < 2; ++i) {
        const svBitVecVal value[] = {0x1234U << i, svGetBitArrElem(a, 6) + 2 * i};
        svPutBitArrElem1VecVal(b, value, static_cast<int>(i));
    }
}

int note(int n, int* m) {
    static int total = 0;
    std::printf("note %d\n", n);
    *m = total += n;
    return 0;
}
