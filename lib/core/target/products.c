/* The capabilities come from NVIDIA's lists of CUDA GPUs, or from a product's chip in pci.ids. */
#include "core/target/products.h"

#include "core/base/array.h"
#include "core/base/text.h"

#define SERVER COMPAT_SUPPORTED
#define JETSON COMPAT_SUPPORTED
#define WORKSTATION COMPAT_NOT_KNOWN
#define DESKTOP COMPAT_REFUSED

static const struct product_line lines[] = {
    {121, WORKSTATION, "GB10,[DGX] Spark,N1X"},
    {120, WORKSTATION,
     "RTX 6000D,RTX [PRO] 6000 [Blackwell],RTX [PRO] 5000 [Blackwell],RTX [PRO] 4500 [Blackwell],"
     "RTX [PRO] 4000 [Blackwell],RTX [PRO] 3000 [Blackwell],RTX [PRO] 2000 [Blackwell],"
     "RTX [PRO] 1000 [Blackwell],RTX [PRO] 500 [Blackwell],PRO 6000,PRO 5000,PRO 4500,PRO 4000,"
     "6000 PRO,6000 Blackwell"},
    {120, DESKTOP, "[RTX] 5090,[RTX] 5090D,[RTX] 5080,[RTX] 5070,[RTX] 5060,[RTX] 5050"},
    {110, JETSON, "[Jetson] Thor,[Jetson] T5000,[Jetson] T4000"},
    {107, SERVER, "Rubin"},
    {103, SERVER, "B300,GB300"},
    {100, SERVER, "B200,GB200,B100"},
    {90, SERVER, "H100,H200,GH200,H20,H20-3e,H800"},
    {89, SERVER, "L4,L40,L40S,L20,L2"},
    {89, WORKSTATION,
     "RTX 6000 [Ada],RTX 5880 [Ada],RTX 5000 [Ada],RTX 4500 [Ada],RTX 4000 [Ada],RTX 3500 [Ada],"
     "RTX 3000 [Ada],RTX 2000 [Ada],RTX 2000E [Ada],RTX 1000 [Ada],RTX 500 [Ada],6000 Ada,5000 Ada,"
     "4500 Ada,4000 Ada,2000 Ada,A6000 Ada,A5000 Ada,A4500 Ada,A4000 Ada,A2000 Ada"},
    {89, DESKTOP,
     "[RTX] 4090,[RTX] 4090D,[RTX] 4080,[RTX] 4070,[RTX] 4060,[RTX] 4050,[RTX] 3050 A"},
    {87, JETSON, "[Jetson] Orin,[Orin] Nano,[Jetson] Orin Nano,[Jetson] Nano Orin"},
    {86, SERVER, "A40,A10,A10G,A10M,A16,A2"},
    {86, WORKSTATION,
     "[RTX] A6000,[RTX] A5500,[RTX] A5000,[RTX] A4500,[RTX] A4000,[RTX] A4000H,[RTX] A3000,"
     "[RTX] A2000,[RTX] A1000,[RTX] A500,[RTX] A400"},
    {86, DESKTOP,
     "[RTX] 3090,[RTX] 3080,[RTX] 3070,[RTX] 3060,[RTX] 3050,[RTX] 2050,MX570,MX570 A,[CMP] 70HX,"
     "[CMP] 90HX"},
    {80, SERVER, "A100,A30,A800,AX800,PG506,PG509"},
    {80, DESKTOP, "[CMP] 170HX"},
    {75, SERVER, "T4,T4G,T10,Tesla T40"},
    {75, WORKSTATION,
     "[Quadro] RTX 8000,[Quadro] RTX 6000,[Quadro] RTX 5000,[Quadro] RTX 4000,[Quadro] RTX 3000,"
     "GRID RTX 6000,GRID RTX 6000P,GRID RTX 8000P"},
    {75, DESKTOP,
     "T2000,T1200,T1000,T600,T550,T500,T400,T400E,TITAN RTX,RTX TITAN,[RTX] 2080,[RTX] 2070,"
     "[RTX] 2060,[GTX] 1660,[GTX] 1650,[GTX] 1630,MX450,MX550,[CMP] 30HX,[CMP] 40HX,[CMP] 50HX,"
     "[EIZO] MED-XN92,[Matrox] [D-Series] D2450,[Matrox] [D-Series] D2480"},
    {72, JETSON, "[Jetson] Xavier"},
    {70, SERVER, "V100,V100S,PG500,PG503"},
    {70, DESKTOP, "GV100,TITAN V [JHH],CMP 100"},
    {62, JETSON, "[Jetson] TX2,[Jetson] TX2i,Tegra X2"},
    {61, SERVER, "P40,P4,P6,Tesla P10"},
    {61, DESKTOP,
     "P6000,P5200,P5000,P4200,P4000,P3200,P3000,P2200,P2000,P1000,P620,P600,P520,P500,P400,"
     "TITAN Xp,[NVIDIA] TITAN X [Pascal],[GTX] 1080,[GTX] 1070,[GTX] 1060,[GTX] 1050,[GT] 1030,"
     "[GT] 1010,MX150,MX230,MX250,MX330,MX350,P102-100,P104-100,P104-101,P106-090,P106-100,"
     "[EIZO] MED-XN31LP,[EIZO] MED-XN51LP,[EIZO] MED-XN72,[EIZO] MED-XN91,[Matrox] [D-Series] "
     "D1450,"
     "[Matrox] [D-Series] D1480"},
    {60, SERVER, "P100"},
    {60, DESKTOP, "GP100"},
    {53, JETSON, "[Jetson] Nano,[Jetson] TX1,Tegra X1"},
    {52, SERVER, "M60,M40,Tesla M4,M6"}, /* a bare M4 is more often Apple's */
    {52, DESKTOP,
     "M6000,M5500,M5000,M4000,M2000,M2200,M5000M,M4000M,M3000M,M5000 SE,M3000 SE,"
     "[GeForce] [GTX] TITAN X [Maxwell],GTX TITAN X,[GTX] 980,[GTX] 970,[GTX] 960,[GTX] 950,"
     "[GTX] 980M,[GTX] 970M,[GTX] 965M,[GTX] 750 v2,[EIZO] MED-XN70,[EIZO] MED-XN90"},
    {50, SERVER, "M10"},
    {50, DESKTOP,
     "K2200,K2200M,K1200,K620,K620M,M1200,M520,M620,M2000M,M1000M,M600M,M500M,NVS 810,[GTX] 750,"
     "[GTX] 745,[GTX] 960M,[GTX] 960A,[GTX] 950M,[GTX] 950A,[GTX] 850M,[GTX] 850A,[GTX] 860M,"
     "[GTX] 870M,945M,945A,940M,940MX,940A,930M,930MX,930A,920MX,845M,840M,840A,830M,830A,MX130,"
     "MX110,960 Mobile,960 Laptop,950 Mobile,950 Laptop,M2000 Mobile"},
    {37, SERVER, "K80"},
    {35, SERVER, "K40,K40m,K40s,K40t,K40st,K20,K20m,K20s,K20Xm"},
    {35, DESKTOP,
     "K6000,K5200,K610M,K510M,GTX TITAN,TITAN Black,TITAN Z,[GTX] 780,GT 720,GT 710,GT 730,GT 640,"
     "GT 635,GT 730M,GT 740M,920M,910M"},
    {32, JETSON, "[Jetson] TK1,Tegra K1"},
    {30, SERVER, "K10,Tesla K8,K520,K340,GRID K2,GRID K1"},
    {30, DESKTOP,
     "K5000,K4200,K4000,K2000,K600,K420,K5100M,K5000M,K4100M,K4000M,K3100M,K3000M,K2100M,K2000M,"
     "K1100M,K1000M,K500M,NVS 510,[GTX] 770,[GTX] 760,[GTX] 690,[GTX] 680,[GTX] 670,[GTX] 660,"
     "[GTX] 650,[GTX] 645,[GTX] 880M,[GTX] 870M,[GTX] 860M,GTX 780M,[GTX] 775M,[GTX] 770M,"
     "[GTX] 765M,GTX 760M,[GTX] 680MX,GTX 680M,[GTX] 675MX,[GTX] 670MX,GTX 660M,GT 740,[GT] 755M,"
     "[GT] 750M,[GT] 745M,GT 740M,GT 730M,[GT] 650M,[GT] 645M,K2000D,GTX 780 Mobile,"
     "GTX 780 Laptop"},
    {21, DESKTOP, "GT 730,GT 640,[GTX] 670M,[GTX] 675M"},
};

const struct product_line *fatinspect_product_line(size_t index)
{
    return index < COUNT_OF(lines) ? &lines[index] : NULL;
}

enum compat_support fatinspect_compat_support_of(unsigned arch)
{
    enum compat_support common = COMPAT_NOT_KNOWN;
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        if (lines[i].arch != arch || starts_with(lines[i].names, "[CMP]"))
            continue;
        if (!lines[i].compat || (common && common != lines[i].compat))
            return COMPAT_NOT_KNOWN;
        common = lines[i].compat;
    }
    return common;
}

unsigned fatinspect_arch_of_chip(const char *text)
{
    static const struct {
        const char *start; /* the first that matches counts */
        unsigned arch;
    } chips[] = {
        {"GK210", 37},  {"GK10", 30},   {"GK11", 35},   {"GK18", 35},   {"GK208", 35},
        {"GM10", 50},   {"GM20", 52},   {"GP100", 60},  {"GP10", 61},   {"GV100", 70},
        {"TU1", 75},    {"GA100", 80},  {"GA10", 86},   {"AD10", 89},   {"GH100", 90},
        {"GB100", 100}, {"GB102", 100}, {"GB110", 103}, {"GB202", 120}, {"GB203", 120},
        {"GB205", 120}, {"GB206", 120}, {"GB207", 120}, {"GB20B", 121},
    };
    for (size_t i = 0; i < COUNT_OF(chips); i++)
        if (starts_with(text, chips[i].start))
            return chips[i].arch;
    return 0;
}
