# Prints the mean absorbance of a plate.
awk -F, 'NR > 1 { sum += $2 }
END { printf "%.2f\n", sum / NR }' "$1"
