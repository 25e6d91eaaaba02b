# Outside the checkout, the demo runs from a built wheel and from a git URL.
source test/installs/common.sh
copy_source "$work/source"
cd "$work"
git -C source init --quiet
git -C source add .
git -C source -c user.name=test -c user.email=test@example.com commit --quiet --message Source

python3 -m venv venv
venv/bin/pip wheel --no-deps --wheel-dir dist ./source
wheel=$(echo dist/*.whl)

for requirement in "$wheel[demo]" "astar_planner[demo] @ git+file://localhost$work/source"; do
  echo "== pip install $requirement"
  venv/bin/pip install "$requirement"
  (cd "$(mktemp -d -p "$work")" && "$work/venv/bin/astar-planner" demo && test -s demo.png)
  venv/bin/pip uninstall --yes astar_planner
done
