title: Aligned faces, PCA then LDA
paper:
  cite: Ma Shuaiqi, Shaanxi University of Technology. The title is missing from our copy.
  assumptions:
    - Faces are aligned by the eyes, from model-labelled landmarks.
    - The paper centres the nose at x = 75, which cannot be the centre of 130 pixels. We use the centre.
    - >-
      The grey-level normalisation is not specified. We give each image zero mean and unit variance;
      the other readings equalise it, stretch it to the full range, or leave it.
    - The length of LDA's directions is not specified. We scale them so that w'Sw = 1; the other reading is unit length.
    - >-
      The text says nearest neighbour, and Equation 17 measures the distance to a class. We take the
      nearest image; the other reading is the nearest class mean.
    - The PCA sizes of Table 1 are lost. We use 5, 10, ..., 100; LDA keeps at most 39 directions.
    - >-
      PCA-LDA is the textbook form. With one image per person the within-person scatter is zero, and
      on raw pixels it is singular; both cases are defined by regularisation, so with one image
      PCA-LDA equals PCA. "PCA-LDA, shrinkage" is our default for users; no verdict rests on it.
    - Table 2 trains on each person's first i images.
  order: [figure-1, table-1, table-1-peaks, sizes, table-2, training, table-3]

labels:
  d: PCA size
  i: training images
  k: LDA directions
  grey: grey levels
  steps: ""
  length: LDA's directions
  within: scaled by scatter
  unit: of unit length
  templates: nearest
  each: image
  templates = mean: class mean

dataset: orl

experiments:
  sizes:
    label: five training images
    split: {first: 5}
    prepare: [align, $steps]
    methods:
      PCA: [pca: {components: $d}, &nearest {nearest: {templates: $templates}}]
      PCA-LDA: [pca: {components: $d}, &textbook {lda: {shrinkage: 0, length: $length}}, *nearest]
    readings: {grey: standardised, length: within, templates: each}
    sweep:
      normalisation: &greys
        - {grey: standardised, steps: [standardize]}
        - {grey: equalised, steps: [equalize]}
        - {grey: stretched, steps: [stretch]}
        - {grey: untouched, steps: []}
      length: [within, unit]
      templates: [each, mean]
      d: {from: 5, to: 100, step: 5}
  training:
    label: 1 to 9 training images
    like: sizes
    split: {first: $i}
    methods:
      PCA: [pca: {energy: 0.9}, *nearest]
      LDA: [lda: {length: $length}, *nearest]
      PCA-LDA: [pca: {energy: 0.9}, *textbook, *nearest]
      PCA-LDA, shrinkage: [pca: {energy: 0.9}, lda, *nearest]
    sweep: {normalisation: *greys, length: [within, unit], templates: [each, mean], i: {from: 1, to: 9}}
  directions:
    label: by LDA directions
    split: {first: $i}
    prepare: [align, standardize]
    methods:
      PCA-LDA: [pca: {energy: 0.9}, lda: {components: $k, shrinkage: 0}, nearest]
    sweep: {i: {from: 1, to: 9}, k: {from: 1, to: 39}}
  sizes-unaligned:
    label: not aligned
    protocol: extra
    split: {first: 5}
    methods:
      PCA: [pca: {components: $d}, nearest]
      PCA-LDA: [pca: {components: $d}, lda: {shrinkage: 0}, nearest]
    sweep: {d: {from: 5, to: 100, step: 5}}
  training-unaligned:
    label: not aligned
    protocol: extra
    split: {first: $i}
    methods:
      PCA-LDA: [pca: {energy: 0.9}, *textbook, nearest]
    sweep: {length: [within, unit], i: {from: 1, to: 9}}

findings:
  - text: >-
      PCA-LDA peaks at {fused}% against a printed 96%, and PCA at {pca}% against 93% (both
      best-on-test). Without the grey-level normalisation, which the paper does not specify, PCA
      peaks at {plain}%. Without alignment PCA-LDA falls to {unaligned}%.
    values:
      fused: {from: sizes, where: {method: PCA-LDA}, best: d}
      pca: {from: sizes, where: {method: PCA}, best: d}
      plain: {from: sizes, where: {method: PCA, grey: untouched}, best: d}
      unaligned: {from: sizes-unaligned, where: {method: PCA-LDA}, best: d}

main_table: table-2
tables:
  table-1: {number: 1, title: Accuracy (%) against the PCA size, from: sizes, rows: d, columns: method}
  table-1-peaks:
    number: 1
    title: Its peaks
    from: sizes
    rows: method
    best: d
    value: [d, accuracy]
    published: {accuracy: [93, 96]}
  table-2:
    number: 2
    title: Accuracy (%) against the number of training images
    from: training
    where: &three {method: [PCA, LDA, PCA-LDA]}
    rows: i
    columns: method
    published: {LDA: {1: 61.11}, PCA-LDA: {8: 100}}
  table-3:
    number: 3
    title: PCA-LDA at its best number of directions
    from: directions
    rows: i
    best: k
    value: [k, accuracy]
  shrinkage: {title: "Table 2 with our default LDA beside it, accuracy (%)", from: training, rows: i, columns: method}
  readings-peaks:
    title: The peaks of Table 1 under each reading, accuracy (%)
    from: sizes
    rows: [grey, templates]
    columns: [method, length]
    best: d
  readings-training:
    title: Table 2's PCA-LDA under each reading, accuracy (%)
    from: training
    where: {method: PCA-LDA}
    rows: i
    columns: [length, grey]
  unaligned-peaks: {title: The peaks of Table 1 without alignment, from: sizes-unaligned, rows: method, best: d}
  unaligned-training:
    title: Table 2's PCA-LDA without alignment, accuracy (%)
    from: training-unaligned
    rows: i
    columns: length

figures:
  figure-1:
    number: 1
    kind: images
    title: Faces before and after alignment
    people: 8
    strips:
      original: []
      eyes: [align]
      brows: [align: {anchor: brows}]
      nose and mouth: [align: {anchor: nose_mouth}]
  sizes: {kind: line, title: Table 1 as curves, from: sizes, x: d}
  training: {kind: line, title: Table 2 as curves, from: training, where: *three, x: i}

claims:
  beats-pca:
    says: PCA-LDA is more accurate than PCA, at their peaks (the conclusion)
    kind: order
    from: sizes
    best: d
    higher: {method: PCA-LDA}
    lower: {method: PCA}
  beats-pca-throughout:
    says: PCA-LDA is more accurate than PCA with 2 to 9 training images (the conclusion)
    kind: order
    from: training
    where: {i: {from: 2, to: 9}}
    each: i
    higher: {method: PCA-LDA}
    lower: {method: PCA}
  steep-rise:
    says: Both methods rise steeply up to 25 dimensions (Table 1)
    kind: trend
    from: sizes
    where: {d: {from: 5, to: 25, step: 5}}
    along: d
    direction: up
  level:
    like: steep-rise
    says: Both go on rising, gradually, from 25 to 65 dimensions (Table 1)
    where: {d: {from: 25, to: 65, step: 5}}
  decline:
    like: steep-rise
    says: Both decline beyond 65 dimensions (Table 1)
    where: {d: {from: 65, to: 100, step: 5}}
    direction: down
  low-below-3:
    says: With fewer than 3 training images PCA-LDA reaches at most 89% (Table 2)
    kind: bound
    from: training
    where: {method: PCA-LDA, i: [1, 2]}
    each: i
    at_most: 89
  above-pca-at-1:
    says: With one training image PCA-LDA is slightly above PCA (Table 2)
    kind: order
    from: training
    where: {i: 1}
    higher: {method: PCA-LDA}
    lower: {method: PCA}
  all-rise:
    says: All three methods rise with the number of training images (Table 2)
    kind: trend
    from: training
    where: {method: [PCA, LDA, PCA-LDA]}
    along: i
    direction: up
  rises-fastest:
    like: all-rise
    says: PCA-LDA rises fastest (Table 2)
    where: {method: PCA-LDA}
    minus: {method: [PCA, LDA]}
