title: A method of your own against PCA and PCA-LDA
plugins: [local_patterns.py]
dataset: $data
split: {random: $n, repeats: 5}
methods:
  PCA: [pca: {components: $d}, nearest]
  PCA-LDA: [pca: {components: $d}, lda, nearest]
  Local patterns: [LocalPatterns: {cells: $cells}, nearest]
sweep:
  data:
    - {value: orl, label: ORL}
    - {value: {path: orl, size: [28, 23]}, label: ORL at 28 × 23}
  n: [3, 5]
  d: [20, 40]
  cells: [3, 5]
select: {axis: [d, cells], folds: 3}
compare: {with: Local patterns}

labels:
  n: training images
  d: dimensions
  PCA: {text: Eigenfaces, latex: 'Eigenfaces~\cite{eigenfaces}'}
style: {width: 3.15, font: serif, size: 8, titles: false}
tables:
  results:
    title: Accuracy (%)
    rows: method
    columns: [data, n]
    cell: "{mean} ± {sd} ({setting})"
    digits: 1
    bold: best
    marks: true
    width: 6.4
figures:
  ranks: {kind: line, x: rank, where: {data: orl, n: 3}}
  faces: {kind: basis, where: {method: [PCA, PCA-LDA]}, count: 5}
