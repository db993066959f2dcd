#!/usr/bin/env bash
# Installs the committed tree as users would, into new environments outside the checkout: from a
# wheel built from the sdist, and from a git URL. Run it after `make test` has made .venv.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/.." && pwd)
python=$checkout/.venv/bin/python
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

git clone --quiet "$checkout" clone
"$python" -m build --outdir dist clone >build.log 2>&1 || { cat build.log; exit 1; }
# Head tables, templates and configs can go missing from a wheel without any error.
git -C clone ls-files conf data eval parsers sweeps | sed 's|^|treebench/|' >expected
git -C clone/src ls-files >>expected
rm -rf clone
site='import sysconfig; print(sysconfig.get_path("purelib"))'

for source in dist/*.whl "git+file://$checkout"; do
    rm -rf env runs book_trees
    "$python" -m venv --without-pip env
    "$python" -m pip --python env/bin/python install --quiet --no-deps "$source"
    # The dependencies are borrowed, to spare installing torch twice more. Python does not follow
    # the .pth files of a borrowed folder, so the editable install does not come with them.
    installed=$(env/bin/python -c "$site")
    "$python" -c "$site" >"$installed/dependencies.pth"
    while read -r file; do
        [[ -e $installed/$file ]] || { echo "$source lacks $file" >&2; exit 1; }
    done <expected
    TREEBENCH_CACHE=$scratch/cache env/bin/treebench run
    TREEBENCH_CACHE=$scratch/cache env/bin/treebench run -m model=lbranch,rbranch
    env/bin/treebench report runs
    for noun in otter heron vole newt; do echo "The $noun slept. Did a $noun swim?"; done >book.txt
    TREEBENCH_CACHE=$scratch/cache env/bin/treebench induce book.txt
    [[ $(wc -l <book_trees/trees.txt) -eq 8 && -s book_trees/trees.html ]]
    env/bin/python - <<'PYTHON'
import importlib.util
import sys

import treebench

assert treebench.__file__.startswith(sys.prefix), treebench.__file__
for name in ("conf", "data", "eval", "parsers", "sweeps"):
    assert importlib.util.find_spec(name) is None, f"{name} is importable"
PYTHON
    echo "installed and ran from $source"
done
