# The config behind run-1/, which `facerec run` wrote at commit b23513f. drawn.npz holds
# drawn_faces(range(6)) as `images` and `labels`.
title: Drawn faces
paper: {cite: No paper., title: An option that did nothing, assumptions: [The faces are drawn.]}
dataset: drawn.npz
experiments:
  swept:
    split: {random: 3, repeats: 3}
    methods: {PCA: [pca: {components: $d}, nearest], raw: [nearest]}
    sweep: {d: [1, 4, 30]}
  selected: {like: swept, protocol: inferred, why: To try it., split: {kfold: 3}, select: {axis: d, folds: 2}}
  tuned:
    split: {first: 4}
    methods: {SVM: [lda, minmax, svm_grid: {folds: 2, step: 4, surface: true}]}
  rebuilt: {split: all, noise: {smallest: 5}, score: reconstruction, methods: {PCA: [pca: {components: 3}]}}
  absent: {like: swept, dataset: feret}
findings: [{text: "Raw pixels give {raw}%.", values: {raw: {from: swept, where: {method: raw}}}}]
tables:
  sizes: {from: [swept, absent], where: {method: PCA}, rows: d, published: [40.00, 61.1, null]}
  choice: {from: tuned, value: [C, gamma, cv_accuracy, accuracy, eer]}
  error: {from: rebuilt}
figures:
  faces: {kind: images, people: 2, images: 2}
  search: {kind: contour, from: tuned, x: log2_C, y: log2_gamma}
claims:
  rises: {kind: trend, from: swept, where: {method: PCA, d: [1, 4]}, along: d, direction: up}
granularity: {sizes: {tables: sizes, probes: 18}}
