title: the cropped Extended Yale Face Database B
credit: "Extended Yale B images: Georghiades, Belhumeur and Kriegman, 2001; Lee, Ho and Kriegman, 2005."
terms: >-
  Free for research. Publications must acknowledge the Extended Yale Face Database B and cite
  Georghiades, Belhumeur and Kriegman, 2001, and Lee, Ho and Kriegman, 2005.
layout: a folder per person, with names like yaleB01/yaleB01_P00A+000E+00.pgm
people: 38
images: 2414
size: [192, 168]
file_pattern: 'yaleB\d\d_P00A[+-]\d{3}E[+-]\d\d'
