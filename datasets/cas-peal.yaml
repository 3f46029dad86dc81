# The layout is from public loaders and documentation. Nothing here was checked against a real copy.
title: the frontal images of CAS-PEAL-R1
credit: "CAS-PEAL images: Institute of Computing Technology, Chinese Academy of Sciences."
terms: The Institute of Computing Technology, Chinese Academy of Sciences, releases it under a signed agreement.
layout: a folder per variation, with names like FRONTAL/Normal/MY_000001_IEU+00_PM+00_EN_A0_D0_T0_BB_M0_R1_S0.tif
people: 1040
images: 9031
size: [480, 360]
file_pattern: '[FM][YMO]_\d{6}_I'
working_size: [120, 90]
