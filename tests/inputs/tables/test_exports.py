"""Files in the manner of instruments, loggers, archives and other programs are read with no option and no question."""

import json

import pytest

from tests.support import exact, lmscli, solved

POINTS = [(10, "2.5"), (11, "4.0"), (12, "3.5"), (13, "6.0"), (14, "9.0")]
LINE = ["-13", "3/2"]
BY_DAY = ["2", "3/2"]


def rows(template):
    """One line for each point, with its `x` and `y`, `c` for y with a decimal comma, and `k` and `n` counting."""
    fields = [{"x": x, "y": y, "c": y.replace(".", ","), "k": k, "n": k + 1} for k, (x, y) in enumerate(POINTS)]
    return "".join(template.format(**each) + "\n" for each in fields)


LABVIEW = (
    "LabVIEW Measurement\t\nWriter_Version\t2\nReader_Version\t2\nSeparator\tTab\nDecimal_Separator\t.\n"
    "Multi_Headings\tNo\nOperator\tlab\nDate\t2023/05/02\nTime\t14:03:11.25\n***End_of_Header***\t\n\t\n"
    "Channels\t2\t\t\nSamples\t5\t5\t\nDate\t2023/05/02\t2023/05/02\t\nTime\t14:03:11.25\t14:03:11.25\t\n"
    "Y_Unit_Label\tVolts\tVolts\t\nX_Dimension\tTime\tTime\t\nX0\t0.0E+0\t0.0E+0\t\nDelta_X\t1.000000\t1.000000\t\n"
    "***End_of_Header***\t\t\t\nX_Value\tStrain\tSupply\tComment\n"
)
SETTINGS = "".join(
    f"{name},{k + 2}\n" for k, name in enumerate(["Gain", "Slit", "Speed", "Cycles", "Delay", "Span"] * 3)
)

# The text, the options that choose its columns, and the solution if it is not LINE.
EXPORTS = {
    "LabVIEW": (LABVIEW + rows("{x}.000000\t{y}\t5.0{k}"), "--x X_Value --y Strain"),
    "Campbell": (
        '"TOA5","Mast","CR300","8812","CR300.Std.10","CPU:mast.CR300","30112","Daily"\n'
        '"TIMESTAMP","RECORD","Batt_Min","Rain_Tot"\n"TS","RN","Volts","mm"\n"","","Min","Tot"\n'
        + rows('"2024-06-{x} 00:00:00",{k},12.{n},{y}'),
        "--x TIMESTAMP --y Rain_Tot",
        BY_DAY,
    ),
    "Campbell, as wide as its first line": (
        '"TOA5","Mast","CR300","8812","CR300.Std.10","CPU:mast.CR300","30112","Daily"\n'
        '"TIMESTAMP","RECORD","A","B","C","D","E","Rain"\n"TS","RN","","","","arb","code","depth"\n'
        '"","","Smp","Avg","Avg","Avg","Min","Tot"\n' + rows('"2024-06-{x} 00:00:00",{k},1,"NAN",3,4,5,{y}'),
        "--x TIMESTAMP --y Rain",
        BY_DAY,
    ),
    "HOBO": (
        '"Plot Title: pond"\n"#","Date Time, GMT-05:00","Temp, °C (LGR S/N: 2041)","Coupler Attached","End Of File"\n'
        + rows("{n},06/{x}/24 12:00:00 AM,{y},,"),
        '--x "col(2)" --y "col(3)"',
        BY_DAY,
    ),
    "yfinance": (
        "Price,Close,High,Volume\nTicker,ACME,ACME,ACME\nDate,,,\n" + rows("2024-06-{x},{y},1{y},{n}000"),
        "--x Date --y Close",
        BY_DAY,
    ),
    "Rigol": ("X,CH1,Start,Increment,\nSequence,Volt,-6.0e-03,1.0e-05,\n" + rows("{x},{y}e+00,"), ""),
    "Keysight": ("x-axis,1\nsecond,Volt\n" + rows("+{x}.000E+00,+{y}E+00"), ""),
    "Keysight, two channels": (
        "x-axis,1,2\nsecond,Volt,Volt\n" + rows("+{x}.0E+00,+{y}E+00,0.{n}"),
        "--x x-axis --y 1",
    ),
    "Tektronix, settings at the side": (
        "Record Length,5.0e+00,,10.0,2.5,\nSample Interval,1.0e+00,,11.0,4.0,\nSource,CH1,,12.0,3.5,\n"
        ",,,13.0,6.0,\n,,,14.0,9.0,\n",
        '--x "col(4)" --y "col(5)"',
    ),
    "Tektronix, settings above": (
        "Model,MSO2024\nFirmware Version,1.56\n\nPoint Format,Y,\nHorizontal Units,S,\nSample Interval,1,\n"
        "Record Length,5,\nLabel,,\nTIME,CH1\n" + rows("{x}.0e+00,{y}"),
        "--x TIME --y CH1",
    ),
    "PicoScope": ("Time,Channel A\n(ms),(V)\n\n" + rows("{x}.000,{y}"), "--x Time --y 'Channel A'"),
    "Ocean Optics": (
        "Data from lamp.txt Node\n\nDate: Tue May 02 14:03:11 CEST 2023\nUser: lab\nIntegration Time (sec): 1.0E-1\n"
        "Scans to average: 3\nNumber of Pixels in Spectrum: 5\n>>>>>Begin Spectral Data<<<<<\n" + rows("{x},00\t{c}"),
        "",
    ),
    "JASCO": (
        "TITLE,film\nDATA TYPE,ULTRAVIOLET SPECTRUM\nXUNITS,NANOMETERS\nYUNITS,ABSORBANCE\nFIRSTX,10.0\nLASTX,14.0\n"
        "NPOINTS,5\nXYDATA\n"
        + rows("{x}.0,{y}")
        + "\n##### Extended Information\n[Comments]\nSample name,film\n"
        + SETTINGS,
        "",
    ),
    "Cary": (
        "film,,\nWavelength (nm),Abs,\n" + rows("{x},{y},") + "\nfilm\nCollection Time: 5/2/2023 2:03:11 PM\n"
        "Scan Software Version: 5.0\n\nStart (nm)   10.0\nStop (nm)   14.0\n",
        "--x Wavelength --y Abs",
    ),
    "settings right above the data": (SETTINGS + rows("{x},{y}"), ""),
    "settings right above the header": (SETTINGS + "Mode,fast\nt,v\n" + rows("{x},{y}"), "--fit v=a+b*t"),
    "JCAMP": ("##TITLE=film\n##XUNITS=1/CM\n##NPOINTS=5\n##XYPOINTS=(XY..XY)\n" + rows("{x}, {y}") + "##END=\n", ""),
    "potentiostat": (
        "May 2, 2023   14:03:11\nCyclic Voltammetry\nInit E (V) = 0\nScan Rate (V/s) = 0.1\nSegment = 1\n\n"
        "Segment 1:\nEp = 0.25V\n\nPotential/V, Current/A\n\n" + rows("{x}.000, {y}e+0"),
        "--x Potential/V --y Current/A",
    ),
    "diffractometer": (
        '*RAS_DATA_START\n*HW_TARGET "Cu"\n*RAS_INT_START\n' + rows("{x}.00 {y}") + "*RAS_INT_END\n",
        "",
    ),
    "tensile tester": (
        'Specimen label,"A 1"\nWidth,"12.5",mm\n\nTime,Extension,Load\n(s),(mm),(kN)\n' + rows('"{k}.0","{x}.0","{y}"'),
        "--x Extension --y Load",
    ),
    "plate reader": ("Plate 1\nRead 2023-05-02\n\nTime,1,2,3\n" + rows("{x},0.{n},{y},7"), "--x Time --y 2"),
    "Logger Pro": ('"Latest: Time (s)","Latest: Force (N)"\n' + rows("{x},{y}"), ""),
    "Touchstone": ("! two-port\n# GHz S MA R 50\n! freq mag ang\n" + rows("{x} {y} -{n}"), "--x freq --y mag"),
    "GROMACS": (
        '# Created by:\n#   gmx energy\n@    title "Energies"\n@    xaxis  label "Time (ps)"\n@TYPE xy\n'
        '@ s0 legend "Pressure"\n' + rows("   {x}.000000   {y}00000"),
        "",
    ),
    "PLUMED": ("#! FIELDS time d1 bias\n#! SET min_d1 0\n" + rows(" {x}.0 {y} 0.{n}"), "--x time --y d1"),
    "LAMMPS": (
        "# Time-averaged data for fix 2\n# TimeStep c_temp v_p\n" + rows("{x} {y} {n}"),
        "--x TimeStep --y c_temp",
    ),
    "SPEC": (
        "#F run\n\n#S 1  ascan th 10 14 4 1\n#N 3\n#L Two Theta  Mon  Det\n" + rows("{x} 99{k} {y}"),
        "--x 'Two Theta' --y Det",
    ),
    "COMSOL": ("% Model:   bar.mph\n% Nodes:   5\n% x       T (K)\n" + rows("{x}      {y}"), "--fit T=a+b*x"),
    "NIST": (
        "Dataset Name:  Bar\nData:          1 Response Variable (y)\n               5 Observations\n\n"
        "  Parameter    Estimate    Deviation\n     B0        -13.0       5.1\n     B1        1.5        0.4\n\n"
        "Data:       y          x\n" + rows("          {y}        {x}"),
        "",
    ),
    "NOAA": (
        "# Values are in ppm.\n# Missing months are -99.99\n#\n# year  month  mean  unc\n"
        + rows("  20{x}   1   {y}   0.1"),
        "--x year-2000 --y mean",
    ),
    "buoy": (
        "#YY  MM DD WSPD GST  PRES\n#yr  mo dy m/s  m/s   hPa\n" + rows("2024 06 {x} {y} 99.0 1013.{k}"),
        "--x DD --y WSPD",
    ),
    "GISS": ("Land-Ocean: Global Means\nYear,Jan,Feb,DJF\n" + rows("19{x},{y},-.1{k},***"), "--x Year-1900 --y Jan"),
    "USGS": (
        "# Provisional data\n#\nagency_cd\tsite_no\tdatetime\tflow\tflow_cd\n5s\t15s\t20d\t14n\t10s\n"
        + rows("USGS\t01010000\t2024-06-{x}\t{y}\tA"),
        "--x datetime --y flow",
        BY_DAY,
    ),
    "Met Office": (
        "Hilltop\nLocation 4509E 2072N, Lat 51.7 Lon -1.2, 63 metres amsl\nEstimated data is marked with a *.\n"
        "   yyyy  mm   tmax    sun\n              degC  hours\n" + rows("   19{x}   1    {y}    ---"),
        "--x yyyy-1900 --y tmax",
    ),
    "World Bank": (
        '"Data Source","Indicators",\n\n"Last Updated Date","2024-06-28",\n\n"Country Name","Code","2019","2020",\n'
        + rows('"Land {k}, The","L{k}","{x}","{y}",'),
        "--x 2019 --y 2020",
    ),
    "statistical office": (
        "Table 4: Output\nUnit: tonnes;;\n;;\nRegion;Area;Output\n" + rows("Kreis {n};{x};{c}") + "Insgesamt;60;25,0\n"
        "__________\n(C)opyright Office, 2024\nStand: 02.05.2024 / 14:03:11\n",
        "",
    ),
    "NASA POWER": (
        "-BEGIN HEADER-\nLatitude 10.0  Longitude 20.0\nMissing: -999\n-END HEADER-\nDOY,T2M\n" + rows("{x},{y}"),
        "",
    ),
    "ARFF": ("% bar\n@relation bar\n@attribute t real\n@attribute v real\n@data\n" + rows("{x},{y}"), ""),
    "tibble": (
        "# A tibble: 5 × 3\n  site   load  drop\n  <chr> <int> <dbl>\n" + rows("{n} north    {x}   {y}"),
        "--x load --y drop",
    ),
    "R, filtered": ("   load drop\n" + rows("{n}7   {x}  {y}"), ""),
    "data.table": ("    load  drop\n   <int> <num>\n" + rows("{n}:    {x}   {y}"), "--x load --y drop"),
    "R, row names": ("       load drop\n" + rows("Car{n}     {x}  {y}"), ""),
    "write.csv2": ('"";"load";"drop"\n' + rows('"{n}";{x};{c}'), ""),
    "pandas, filtered": (",load,drop\n" + rows("{n}3,{x},{y}"), ""),
    "pandas, a series": (",drop\n" + rows("{x},{y}"), ""),
    "pandas, a named index": ("      drop\nload      \n" + rows("{x}     {y}"), "--x load --y drop"),
    "pandas, dates as the index": (",drop\n" + rows("2024-06-{x},{y}"), "", BY_DAY),
    "NumPy": ("# t,v\n" + rows("{x}.000000000000000000e+00,{y}00000000000000000e+00"), "--x t --y v"),
    "psql": (" load | drop \n------+------\n" + rows("   {x} |  {y}") + "(5 rows)\n\n", ""),
    "MySQL": (
        "+---+---+\n| a | b |\n+---+---+\n" + rows("| {x} | {y} |") + "+---+---+\n5 rows in set (0.00 sec)\n",
        "",
    ),
    "Arduino": ("Booting...\nSensor found at 0x76\nms\ttemp\n" + rows("{x}\t{y}"), "--x ms --y temp"),
    "labels with spaces": (rows("Run {n}\t{x}\t{y}"), "--x x2 --y x3"),
    "numbered labels": ("id,x,y\n" + rows("#{n},{x},{y}"), ""),
    "handles": ("user,x,y\nann,10,2.5\n@bo,11,4\n*cy,12,3.5\ndi,13,6\n!ed,14,9\n", ""),
    "a label like compressed data": ("term,t,y\n" + rows("x^{n},{x},{y}"), ""),
    "a per cent in the first name": ("%RH,gain\n" + rows("{x},{y}"), "--x %RH --y gain"),
    "double spacing": ("t,v\n\n" + rows("{x},{y}\n"), ""),
    "padded with tabs": ("t\t,\tv\n" + rows('{x}\t,\t"{y}"'), "--x t --y v"),
}
# A pipe is judged by its first rows, which in these leave open what is a comment, a header or a month.
NEED_THE_WHOLE_FILE = {"numbered labels", "Rigol", "HOBO"}


@pytest.mark.parametrize("kind", EXPORTS)
@pytest.mark.parametrize("is_large", [False, True])
def test_it_is_read_as_it_stands(as_large, kind, is_large):
    text, options, *solution = EXPORTS[kind]
    if is_large:
        as_large(40)
    assert exact(solved(f"ls - {options}", stdin=text)["solution"]) == (solution or [LINE])[0]


@pytest.mark.parametrize("kind", sorted(EXPORTS.keys() - NEED_THE_WHOLE_FILE))
def test_it_is_followed_as_it_stands(kind):
    text, options, *solution = EXPORTS[kind]
    result = lmscli(f"rls - --follow --json {options}", stdin=text)
    assert result.status == 0, result.text
    assert exact(json.loads(result.out.splitlines()[-1])["solution"]) == (solution or [LINE])[0]


@pytest.mark.parametrize("kind", EXPORTS)
def test_the_options_that_table_shows_give_the_same_reading(kind):
    text = EXPORTS[kind][0]
    found = solved("table -", stdin=text)
    stated = solved("table -", *found["options"], stdin=text)
    assert found["rows"] == len(POINTS)
    assert [stated[key] for key in ("columns", "ends", "options")] == [
        found[key] for key in ("columns", "ends", "options")
    ]
