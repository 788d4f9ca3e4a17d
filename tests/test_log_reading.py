import csv
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from idiotlight_generator.common.errors import InputError
from idiotlight_generator.logs import find_logs, read_log, survey


@pytest.fixture
def save(tmp_path):
    def save(content):
        path = tmp_path / "log.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def rows(log):
    columns = [*log.values, *([] if log.fault is None else [log.fault])]
    return list(zip(*(column.tolist() for column in columns), strict=True))


def lines(log):
    return [log.line(row) for row in range(len(log.values[0]))]


SPELLINGS = {
    "plain": ("temp,fault\n21.5,0\n-3,1\n", [2, 3]),
    "no final newline": ("temp,fault\n21.5,0\n-3,1", [2, 3]),
    "blank lines": ("\ntemp,fault\n\n21.5,0\n \n-3,1\n\n\n", [4, 6]),
    "mixed line ends": ("temp,fault\r21.5,0\r\n-3,1\n", [2, 3]),
    "decimal commas": ("temp;fault\n21,5;0,0\n-3;1,0\n", [2, 3]),
    "quoted decimal commas": ('temp,fault\n"21,5",0\n"-3",1\n', [2, 3]),
    "case and spaces": (" TEMP , Fault \n 21.5 , False\n -3 , TRUE \n", [2, 3]),
    "aligned": ("oil level   temp  fault\n        7   21.5      0\n 8     -3      1\n", [2, 3]),
    "titles and units": ("Rig 4\nRate,10\ntemp,fault\ndegC,\n21.5,0\n-3,1\n", [5, 6]),
    "title that names a column": ("Temp log, rig A\ntemp,fault\n21.5,0\n-3,1\n", [3, 4]),
    "R": ('"temp","fault"\n"1",21.5,0\n"2",-3,1\n', [2, 3]),
    "pandas": (",temp,fault\n0,21.5,0\n1,-3,1\n", [2, 3]),
    "numpy": ("# temp fault\n2.15e+01 0.0e+00\n-3.0e+00 1.0e+00\n", [2, 3]),
    "trailing separators": ("temp,fault\n21.5,0,\n-3,1,\n", [2, 3]),
    "restart": ("temp,fault\nC,\n21.5,0\n\ufefftemp,fault\nC,\n-3,1\n", [3, 6]),
    "comment": ("t,temp,fault\na,21.5,0\n# b,9,1\nc,-3,1\n", [2, 4]),
    "units on the numbers": ("temp,fault\n21.5 °C,0\n-3°C,1\n", [2, 3]),
    "a unit after the name": ("temp_c,temp_setpoint,fault\n21.5,1,0\n-3,1,1\n", [2, 3]),
    "line break in a note": ('temp,note,fault\n21.5,"a,\n""b""",0\n-3,,1\n', [2, 4]),
    "inch mark": ('temp,note,fault\n21.5,5" pipe,0\n-3,6" pipe,1\n', [2, 3]),
    "unit in the name": ("Temp (°C),Temp2,fault\n21.5,1,0\n\u22123,1,1\n", [2, 3]),
    "named pairs": ("Oil level: 7, temp: 21.5, fault=0\nOil level: 8, temp: -3, fault=1\n", [1, 2]),
    "date and time": ("time temp fault\n2024-01-01 10:00 21.5 0\n2024-01-01 10:01 -3 1\n", [2, 3]),
    "R unquoted": ("temp\tfault\n1\t21.5\t0\n2\t-3\t1\n", [2, 3]),
    "power loss": ("temp,fault\n21.5,0\n-3,1\n" + "\0" * 512, [2, 3]),
    "pairs": ("temp:21.5,fault:0\nfault: 1 temp: -3\n", [1, 2]),
}


@pytest.mark.parametrize(("text", "expected"), SPELLINGS.values(), ids=SPELLINGS)
def test_spellings(save, text, expected):
    log = read_log(save(text), ["temp"], "fault")
    assert (rows(log), lines(log), sum(log.skipped.values())) == (
        [(21.5, False), (-3, True)],
        expected,
        0,
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("normal", [1, 30_000])
def test_encodings(save, encoding, normal):
    text = "Öl °C;Zustand\n" + "21.5;in Ordnung\n" * normal + "90;Störung\n"
    log = read_log(save(text.encode(encoding)), ["öl °C"], "Zustand", ["STÖRUNG"])
    assert rows(log) == [(21.5, False)] * normal + [(90, True)]


@pytest.mark.parametrize("missing", ["", "NA", "nan", "#N/A", "null", "None", "-", "ERR", "-inf"])
def test_missing_cells_are_skipped_and_counted(save, missing):
    log = read_log(save(f"x,y,f\n{missing},1,0\n2,3,1\n4,{missing},0\n6,7,0\n"), ["y", "x"], "f")
    assert (rows(log), lines(log), sum(log.skipped.values())) == (
        [(3, 2, True), (7, 6, False)],
        [3, 5],
        2,
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [("x\n21,5\n22\n", [21.5, 22]), ("x;y\n1,250;0\n2,500;1\n", [1.25, 2.5])],
)
def test_decimal_commas_with_little_to_go_on(save, text, expected):
    assert read_log(save(text), ["x"]).values[0].tolist() == expected


def test_fault_labels(save):
    path = save("x,f\n1, Leak \n2,None\n3,2.0\n4,\n5,ok\n6,TRUE\n7,NA\n")
    log = read_log(path, ["x"], "f", ["leak", 2, True])
    assert log.fault.tolist() == [1, 0, 1, 0, 0, 1, 0]
    assert log.known.tolist() == [1, 1, 1, 0, 1, 1, 0] and not log.skipped


def test_a_summary_row_is_skipped_and_counted(save):
    log = read_log(save("t,temp\na,21.5\nb,-3\nTotal,18.5\nAverage,9.25\n"), ["temp"])
    assert (rows(log), sum(log.skipped.values())) == ([(21.5,), (-3,)], 2)


def test_optional_label(save):
    assert read_log(save("x\n1\n"), ["x"], "f", label_optional=True).fault is None
    assert rows(read_log(save("x,f\n1,1\n"), ["x"], "f", label_optional=True)) == [(1, True)]


@pytest.mark.parametrize("stamp", ["", "12:00:01.123 -> "])
@pytest.mark.parametrize(
    ("form", "columns"),
    [("{},{}", [1, 2]), ("{} {}", [1, 2]), ("a:{},b:{}", ["a", "b"]), ("a={}\tb={}", ["a", "b"])],
)
def test_a_capture_cut_anywhere_gives_only_true_readings(save, stamp, form, columns):
    sent = [(512.25 + i, 300 + i) for i in range(6)]
    first, *middle, last = (form.format(*row) for row in sent)
    for cut in range(1, len(first)):
        text = "\r\n".join(stamp + line for line in [first[cut:], *middle, last[:cut]])
        log = read_log(save(text), columns)
        assert (rows(log), lines(log), sum(log.skipped.values())) == (
            sent[1:-1],
            [2, 3, 4, 5],
            2,
        ), text


@pytest.mark.parametrize("value", ["41.25", "512"])
def test_a_cut_last_line_below_a_header(save, value):
    text, last = "a,b\n" + f"17,{value}\n" * 6, f"18,{value}"
    for cut in range(1, len(last)):
        log = read_log(save(text + last[:cut]), ["a", "b"])
        assert (rows(log), sum(log.skipped.values())) == ([(17, float(value))] * 6, 1)
    assert rows(read_log(save(text + last), ["a", "b"]))[-1] == (18, float(value))


def test_a_cut_label_is_not_normal(save):
    assert rows(read_log(save("x,f\n1,leak\n2,le"), ["x"], "f", ["leak"])) == [(1, True)]


def test_a_short_row_is_cut_off_though_it_has_the_column(save):
    log = read_log(save("a,b,c\n1,25,3\n1,2\n1,26,3\n"), ["b"])
    assert (rows(log), sum(log.skipped.values())) == ([(25,), (26,)], 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("t;temp;f\n1;21;0;a\n2;22;1;b\n", "line 2: there are more fields"),
        ("temp,f\n1,0\n2,2\n", "line 3: '2' in column 'f' is not 0/1"),
        ('temp,f\n987,0\n"1,234",1\n', "line 3: '1,234' .* thousands"),
        ("temp;f\n987,5;0\n1.234;1\n", "line 3: '1.234' .* thousands"),
        ("temp;f\n1.234,5;0\n", "line 2: .* thousands"),
        ("temp,f\n1,0\n2,0\n1,234,1\n", "line 4: there are more fields"),
        ("temp,f\n21,5,0\n22,5,1\n", "line 2: there are more fields"),
        ("temp,f,n\n1,0,a\n2,1\n1,234,1,a\n3,0,a\n", "line 4: there are more fields"),
        ('temp,f,n\n1,0,"a\n2,1,b\n3,1,c\n', "line 2: a quote"),
        ("tmep,rpm,f\n1,2,0\n", "no column 'temp'; the nearest are 'tmep'"),
        ("temp,temp,f\n1,2,0\n", "could be column 1 .* and 2"),
        ("temp in,temp out,f\n1,2,0\n", "no column 'temp'; the nearest are 'temp in'"),
        ("temp,f\n1 C,0\n2 C,1\n3 F,0\n", "line 4: '3 F' .* another unit"),
        ("temp,g\n1,0\n", "no column 'f'"),
        ("1,0\n2,1\n", "no header"),
        ("temp,f\n,0\n,1\n", "none of its 2 rows"),
        ("temp,f\n", "no numbers"),
        ("", "no numbers"),
        (b"PK\x03\x04" + bytes(range(256)), "export it as CSV"),
    ],
)
def test_errors(save, content, message):
    with pytest.raises(InputError, match=f"log.csv.*{message}"):
        read_log(save(content), ["temp"], "f")


def test_bad_position_missing_file_and_size(save, tmp_path):
    path = save("1,2\n3,4\n")
    with pytest.raises(InputError, match="no column 0; give a position from 1 to 2"):
        read_log(path, [0])
    with pytest.raises(InputError, match="cannot be read"):
        read_log(tmp_path / "absent.csv", [1])
    with path.open("wb") as sparse:
        sparse.truncate(2_100_000_000)
    with pytest.raises(InputError, match="limit of 2 GB"):
        read_log(path, [1])
    path.unlink()


def test_numeric_columns(save):
    path = save("Rig 4\ntime;temp;state;rpm\n;C;;1/min\n12:00;21,5;ok;NA\n12:01;22;ok;900\n")
    assert [each.column for each in survey(path).columns] == ["temp", "rpm"]


def test_find_logs(tmp_path):
    names = ["z [1].csv", "run1.csv", "run2.csv", "run10.csv"]
    for name in names:
        (tmp_path / name).touch()
    (tmp_path / "run3.csv").mkdir()
    assert find_logs(["z [1].csv", "*.csv"], tmp_path) == [tmp_path / name for name in names]
    with pytest.raises(InputError, match=r"\*\.txt: no file matches"):
        find_logs(["*.csv", "*.txt"], tmp_path)


def test_heavy_imports_wait_until_a_log_is_read():
    code = "import sys, idiotlight_generator.logs; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"polars", "charset_normalizer"} & set(loaded)


READING = st.integers(-(10**6), 10**6).map(lambda hundredths: hundredths / 100)


@pytest.mark.slow
@settings(derandomize=True, max_examples=150)
@given(
    table=st.lists(st.tuples(READING, READING, st.booleans()), min_size=1, max_size=12),
    separator=st.sampled_from([",", ", ", ";", "\t", " ", "   "]),
    mark=st.sampled_from(".,"),
    quote=st.sampled_from(["", '"']),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    labels=st.sampled_from([("0", "1"), ("0.0", "1.0"), ("false", "TRUE")]),
    titles=st.sampled_from([[], ["Rig 4, bay 2", ""]]),
    units=st.booleans(),
    ended=st.booleans(),
)
def test_any_spelling_reads_the_same(
    tmp_path_factory, table, separator, mark, quote, ending, encoding, labels, titles, units, ended
):
    if mark in separator:
        quote = '"'
    head = [["X", "y", "fault"]] + [["°C", "bar", "flag"]] * units
    body = [[f"{x:.2f}", f"{y:.2f}", labels[fault]] for x, y, fault in table]
    text = [
        separator.join(quote + cell.replace(".", mark) + quote for cell in row)
        for row in head + body
    ]
    path = tmp_path_factory.getbasetemp() / "spelling.csv"
    path.write_bytes((ending.join(titles + text) + ending * ended).encode(encoding))
    log = read_log(path, ["x", "y"], "fault")
    assert (rows(log), sum(log.skipped.values()), log.line(0)) == (table, 0, len(titles + head) + 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pattern", "column", "label", "separator", "above", "field"),
    [
        ("occupancy/*.txt", "Light", "Occupancy", ",", 1, 4),
        ("pump/*.csv", "Volume Flow RateRMS", "anomaly", ";", 1, 8),
        ("gas/*.csv", "MQ2", None, ",", 1, 1),
        ("plant/*.csv", "XMEAS17", "fault", ",", 1, 1),
        ("loggers/HOBO*", "Temp", None, ",", 2, 2),
        ("loggers/HOBO*", "Temp, °C", None, ",", 2, 2),
        ("loggers/test_raw*", "Temperature_Avg", None, ",", 4, 4),
    ],
)
def test_public_logs(shared_data, pattern, column, label, separator, above, field):
    for path in find_logs([pattern], shared_data):
        with path.open(encoding="utf-8-sig", newline="") as file:
            cells = [row[field] for row in list(csv.reader(file, delimiter=separator))[above:]]
        expected = [float(cell) for cell in cells if cell not in ("", "NAN")]
        log = read_log(path, [column], label, label_optional=True)
        assert (log.values[0].tolist(), sum(log.skipped.values())) == (
            expected,
            len(cells) - len(expected),
        )
        assert any(each.column.startswith(column) for each in survey(path).columns)
