"""Reading and writing tables: delimited text, workbooks, Parquet and dBASE."""
