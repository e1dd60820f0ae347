"""A workbook's cells are read as they are shown, or a message names the cell."""

import zipfile
from datetime import date, datetime, time

import openpyxl
import pytest

from answerlens.errors import InputError
from answerlens.readers.reading import Reader
from answerlens.readers.spreadsheets import read_spreadsheet
from answerlens.recall.data.facts import read_facts

HEADER = ["subject", "relation", "object"]


def workbook(path, *cells, header=HEADER):
    """Each of `cells` is the value and the format of one row's last column."""
    book = openpyxl.Workbook()
    book.active.append(header)
    for number, (value, style) in enumerate(cells):
        book.active.append([f"s{number}", "r", value][-len(header) :])
        book.active.cell(number + 2, len(header)).number_format = style
    book.save(path)
    return book


def objects(path, reader=None):
    return [name for fact in read_facts([path], {}, reader) for name in fact.objects]


@pytest.mark.parametrize(
    "value, style, shown",
    [
        (0.5, "0%", "50%"),
        (2134, "00000", "02134"),
        (date(1969, 7, 1), "mmmm yyyy", "July 1969"),
        (2.5, '"$"#,##0.00', "$2.50"),
        (1 / 3, "0.00", "0.33"),
        (1.005, "0.00", "1.01"),
        (2.5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$2.50"),
        (2.5, openpyxl.styles.numbers.BUILTIN_FORMATS[44], "$2.50"),
        (3, '#,##0.00\\ "€"', "3.00 €"),
        (-1234, "#,##0;[Red]-#,##0", "-1,234"),
        (1.5, "# ?/?", "1 1/2"),
        (12345, "0.00E+00", "1.23E+04"),
        (12345678, "000-00-0000", "012-34-5678"),
        (0.1 + 0.2, "General", "0.3"),
        (123456789012345, "General", "123456789012345"),
        (1984.0, "General", "1984"),
        (datetime(1969, 7, 20), "[$-409]mmmm\\ d\\,\\ yyyy;@", "July 20, 1969"),
        (datetime(1969, 7, 20), "YYYY-MM-DD", "1969-07-20"),
        (datetime(1969, 7, 20), "DD.MM.YYYY", "20.07.1969"),
        (datetime(1969, 7, 20), "dd\\.mm\\.yy", "20.07.69"),
        (time(15, 5), "h:mm AM/PM", "3:05 PM"),
        (time(0, 1, 2, 300_000), "mm:ss.0", "01:02.3"),
        (True, "General", "TRUE"),
        ("007", "0.00", "007"),
        ("Who", '"Dr. "@', "Dr. Who"),
        ("Lima_x000D_\n", "General", "Lima"),
        ("a_x0009_b_x0041_", "General", "a\tb_x0041_"),
        ("#1 Record", "General", "#1 Record"),
    ],
    ids=str,
)
def test_a_cell_is_read_as_it_is_shown(value, style, shown, tmp_path):
    workbook(tmp_path / "a.xlsx", (value, style))
    assert objects(tmp_path / "a.xlsx") == [shown]


def test_dates_that_count_from_1904(tmp_path):
    book = workbook(tmp_path / "a.xlsx", (date(1969, 7, 1), "mmmm yyyy"))
    book.epoch = openpyxl.utils.datetime.MAC_EPOCH
    book.save(tmp_path / "a.xlsx")
    assert objects(tmp_path / "a.xlsx") == ["July 1969"]


@pytest.mark.parametrize(
    "value, style, cause",
    [
        ("#SPILL!", "General", "holds #SPILL!, a formula's error"),
        ("#CALC!", "General", "holds #CALC!, a formula's error"),
        ("#N/A", "General", "holds #N/A, a formula's error"),
        ("=A2", "General", "has a formula with no saved value"),
        (date(1969, 7, 20), "mm-dd-yy", "is a date whose text depends on the language"),
        (date(1969, 7, 20), "[$-40C]mmmm yyyy", "is a date whose text depends on the language"),
        (date(1850, 1, 1), "yyyy", "cannot be shown in its format"),
    ],
    ids=str,
)
def test_a_cell_whose_text_is_unknown_is_named(value, style, cause, tmp_path):
    path, good = tmp_path / "a.xlsx", ("Lima", "General")
    workbook(path, good, (value, style))
    with pytest.raises(InputError, match=f"a.xlsx, sheet Sheet, row 3: cell C3 {cause}"):
        objects(path)
    workbook(path, good, (value, style), *[good] * 60)
    reader = Reader()
    assert objects(path, reader) == ["Lima"] * 61
    [(_, line, reason)] = reader.finish().to_numpy()
    assert (line, reason.startswith(f"cell C3 {cause}")) == (3, True)


@pytest.mark.parametrize("error", ["#SPILL!", "#ЗНАЧ!", "#WERT!", "#NAME?", "#DIV/0!", "Err:502"])
def test_a_formulas_error_in_a_csv_is_no_object(error, tmp_path):
    (tmp_path / "a.csv").write_text(f"subject,relation,object\nPeru,r,{error}\n", encoding="utf-8")
    with pytest.raises(InputError, match=r"line 2: object: .* is a formula's error"):
        objects(tmp_path / "a.csv")


@pytest.mark.parametrize(
    "value, uncalculated, shown", [(0.5, True, "50%"), (0, False, "0%"), (0, True, None)]
)
def test_a_formula_gives_its_saved_value_unless_that_is_a_placeholder(
    value, uncalculated, shown, tmp_path
):
    book = openpyxl.Workbook()
    book.calculation.fullCalcOnLoad = uncalculated
    book.active.append([*HEADER, "aliases", "note"])
    book.active.append(["Peru", "r", "=1/2", '=""', "=A2"])
    book.active["C2"].number_format = "0%"
    book.save(tmp_path / "typed.xlsx")
    with (
        zipfile.ZipFile(tmp_path / "typed.xlsx") as typed,
        zipfile.ZipFile(tmp_path / "a.xlsx", "w") as saved,
    ):
        for name in typed.namelist():  # as a spreadsheet would have saved the first two
            part = typed.read(name).replace(b"<v />", b"<v></v>").replace(b"<v/>", b"<v></v>")
            part = part.replace(b"1/2</f><v>", f"1/2</f><v>{value}".encode())
            saved.writestr(name, part.replace(b'<c r="D2"', b'<c r="D2" t="str"'))
    if shown:
        assert objects(tmp_path / "a.xlsx") == [shown]
    else:
        with pytest.raises(InputError, match="cell C2 has a formula with no saved value"):
            objects(tmp_path / "a.xlsx")


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_left_out_and_two_visible_ones_are_refused(state, tmp_path):
    book = workbook(path := tmp_path / "a.xlsx", ("Lima", "General"))
    other = book.create_sheet("Old", 0)
    other.append(HEADER)
    other.append(["Peru", "r", "Cusco"])
    book.active = 1
    book.save(path)
    with pytest.raises(InputError, match="the sheets Old, Sheet all hold such a table"):
        objects(path)
    other.sheet_state = state
    book.save(path)
    assert objects(path) == ["Lima"]


def test_views_are_read_as_stored(tmp_path):
    cells = [(1234567, '0.0,,"M"'), (2500, "#,##0.00"), ("#N/A", "General")]
    workbook(tmp_path / "a.xlsx", *cells, header=["subject", "views"])
    rows = read_spreadsheet(tmp_path / "a.xlsx", ["subject", "views"])
    assert [row["views"] for _, row in rows] == ["1234567", "2500", "#N/A"]
