# lakemine text index --config conf/text-index.yml
input: data/catalogue.csv
output: out/index              # keep it the same, and subjects and terms keep their numbers
string: subject                # such as: (0) Korea (1) banks (2) marketing
locator: class_number
relations: data/thesaurus.csv  # term, code, target
# operators: data/operators.csv  # operator, role
