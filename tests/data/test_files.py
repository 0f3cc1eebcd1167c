import json

import openpyxl
import pandas
import pytest

import cctom_dspy as cc
from cctom_dspy.data import tables

CONTEXT = "Zoë puts her café's key in the tin, then leaves."
ROW = {"context": CONTEXT, "question": "Where?", "choices": ["tin", "pot"], "answer": "pot"}
CSV = f'Story,Question,Option A,Option B,Correct Answer\n"{CONTEXT}",Where?,tin,pot,pot\n'
HEAD = "id,context,question,a,b,answer\n"


def load(tmp_path, content, **options):
    path = tmp_path / "items.dat"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return cc.load(path, **options)


def is_the_row(data):
    return [(item.context, item.question, item.choices, item.answer) for item in data] == [
        (CONTEXT, "Where?", ("tin", "pot"), "pot")
    ]


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        *(CSV.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        CSV.replace("\n", "\r\n"),
        CSV.replace(" ", "\xa0").replace("é", "e\u0301"),
        "My stories,,,,\n\n" + CSV.replace("\n", "\n,,,,\n"),
        f"sep=;\n STORY ;question;choice_1;choice_2;Label\n{CONTEXT};Where?;tin;pot;(b)\n",
        f"context\tquestion\toptions\tanswer\n{CONTEXT}\tWhere?\ttin | pot\tB\n",
        f"context\tquestion\toptions\tanswer\n{CONTEXT}\tWhere?\t['tin', 'pot']\tPot.\n",
        json.dumps(ROW),
        json.dumps([ROW], indent=2),
        json.dumps({"data": [ROW]}),
        "\n" + json.dumps(ROW | {"answer": "B. pot"}) + "\n\n",
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    assert is_the_row(load(tmp_path, content))


def test_xlsx_parquet_pandas_and_saved_datasets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes only"])
    sheet = book.create_sheet()
    for row in (["Title"], [], ["Story", "Question", "A", "B", "Answer"], [CONTEXT, "Where?", "tin", "pot", "b"], []):
        sheet.append(row)
    book.save(tmp_path / "book")
    pandas.DataFrame([ROW]).to_parquet(tmp_path / "table")
    cc.load([ROW]).to_hf().save_to_disk(tmp_path / "saved")
    assert all(
        is_the_row(cc.load(source))
        for source in (tmp_path / "book", tmp_path / "table", tmp_path / "saved", pandas.DataFrame([ROW]))
    )


def test_columns_can_be_mapped(tmp_path):
    content = f'Plot,Ask,X,Y,Key\n"{CONTEXT}",Where?,tin,pot,pot\n'
    assert is_the_row(
        load(tmp_path, content, columns={"context": "plot", "question": "Ask", "choices": ["X", "Y"], "answer": "Key"})
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEAD + "1,S.,Q?,tin,pot,tin\n\n2,S.,Q?,tin,pot,jug\n", "row 4: The answer 'jug'"),
        (HEAD + "1,S.,Q?,tin,Tin,tin\n", "row 2: Two choices are equal: 'Tin'"),
        (HEAD + "7,S.,Q?,tin,pot,tin\n7,T.,Q?,tin,pot,tin\n", "row 3: The id '7' is repeated"),
        (HEAD + "1,S.,Q?,tin,pot,1\n", "row 2: The answer 1 is ambiguous"),
        (HEAD + "1,S.,Q?,tin,pot,9\n", "row 2: The answer 9 is none"),
        (HEAD + "1,,Q?,tin,pot,tin\n", "row 2: The context is empty"),
        (HEAD + "1,S, and more.,Q?,tin,pot,tin\n", "row 2: 'tin' is beyond the last column"),
        (HEAD + '1,"S.,Q?,tin,pot,tin\n2,T.,Q?,tin,pot,tin\n', "row 2: a quote is not closed"),
        ("context,answer\nS.,x\n", "question column is missing"),
        (json.dumps(ROW) + '\n{"context": ', "row 2: not valid JSON"),
        (f"```json\n{json.dumps([ROW], indent=1)}\n```", "row 1: not valid JSON at '```json"),
        ("[" * 100_000, "nested more than 32"),
        (json.dumps(ROW | {"context": "x" * 1_000_001}), "1,000,001 characters"),
        (b"PK\x03\x04junk", "not a readable xlsx"),
        ("", "holds no items"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_mistakes_are_reported_with_file_row_and_value(tmp_path, content, message):
    with pytest.raises(cc.InputError, match=f"items.dat.*{message}"):
        load(tmp_path, content)


def test_numeric_answers(tmp_path):
    assert load(tmp_path, HEAD + "1,S.,Q?,2,1,1\n")[0].answer == "1"
    assert load(tmp_path, HEAD + "1,S.,Q?,tin,pot,1\n", answer_base=0)[0].answer == "pot"
    assert [item.answer for item in load(tmp_path, HEAD + "1,S.,Q?,tin,pot,1\n2,S.,Q?,tin,pot,0\n")] == ["pot", "tin"]


def test_an_oversized_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BYTES", 10)
    with pytest.raises(cc.InputError, match="the limit is 10"):
        load(tmp_path, CSV)
