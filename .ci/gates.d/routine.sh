# A session builds a PDF with the real pdflatex, as a routine

need go
apt_install texlive-latex-base:pdflatex poppler-utils:pdftotext

mkdir "$scratch/work"
go run ./examples/routine -dir "$scratch/work" | tee "$scratch/log"
grep -qF 'evidence (routine): build_pdf verified; wrote note.pdf' "$scratch/log" || fail "the session has no evidence of the routine"

pdf=$scratch/work/note.pdf
info=$(pdfinfo "$pdf") || fail "note.pdf is not a PDF"
grep -qE '^Producer: +pdfTeX' <<<"$info" || fail "pdfTeX did not make note.pdf: $info"
grep -qE '^Pages: +1$' <<<"$info" || fail "note.pdf is not one page: $info"
[[ $(pdftotext "$pdf" -) == *'Odd numbers make squares'* ]] || fail "note.pdf lacks its heading"
echo "ok: note.pdf is one page from pdfTeX, with its heading"
