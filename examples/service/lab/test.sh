mean=$(sh mean.sh data/plate.csv)
[ "$mean" = 0.44 ] || { echo "FAIL: mean.sh gives $mean, want 0.44"; exit 1; }
echo "1 passed"
