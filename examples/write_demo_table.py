"""Write the Wisconsin breast cancer table (Wolberg, Street and Mangasarian) as a CSV file."""

import sys

from sklearn.datasets import load_breast_cancer

table = load_breast_cancer(as_frame=True)
frame = table.data.assign(diagnosis=table.target_names[table.target])
frame.to_csv(sys.argv[1] if len(sys.argv) > 1 else "breast_cancer.csv", index=False)
