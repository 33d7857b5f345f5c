"""Rows as the bytes of each container that the reader takes."""

import csv
import gzip
import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq


def as_jsonl(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()


def as_csv(rows, delimiter=","):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def as_xlsx(rows):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for line, values in enumerate([rows[0].keys(), *(row.values() for row in rows)], 1):
        for column, value in enumerate(values, 1):
            book.active.cell(line, column, value).data_type = "s"
    book.save(content)
    return content.getvalue()


def columnar(open_writer):
    def write(rows):
        table, content = pa.Table.from_pylist(rows), io.BytesIO()
        with open_writer(content, table.schema) as writer:
            writer.write(table)
        return content.getvalue()

    return write


WRITERS = {
    "jsonl": as_jsonl,
    "json": lambda rows: json.dumps(rows, indent=2, ensure_ascii=False).encode(),
    "keyed.json": lambda rows: json.dumps({"version": 1, "examples": rows}).encode(),
    "csv": as_csv,
    "tsv": lambda rows: as_csv(rows, "\t"),
    "xlsx": as_xlsx,
    "parquet": columnar(pq.ParquetWriter),
    "arrow": columnar(pa.ipc.new_stream),
    "feather": columnar(pa.ipc.new_file),
    "jsonl.gz": lambda rows: gzip.compress(as_jsonl(rows)),
    "csv.zst": lambda rows: pa.compress(as_csv(rows), "zstd", asbytes=True),
}
