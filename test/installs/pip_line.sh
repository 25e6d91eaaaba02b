# Usage: pip_line.sh PYTHON_FOLDER
# Runs the pip line of docs/install.md beside that system's libraries, and then plans twice.
source test/installs/common.sh
export PATH=$1/bin:$PATH
copy_source "$work"
cd "$work"

eval "$(sed -n '/^python3 -m venv --system-site-packages/,/pip install/p' docs/install.md)"
test "$(.venv/bin/python -c 'import numpy; print(numpy.__version__)')" = "$NUMPY"

export PYTHONPATH=src
for kernels in compiled cached; do
  echo "== numpy $NUMPY, with the kernels $kernels"
  .venv/bin/python -c 'from astar_planner.cli.main import main; raise SystemExit(main())' \
    plan src/astar_planner/demo/data/office.yaml --start 0 0 --goal 1 0
done
