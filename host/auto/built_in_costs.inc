// What `gemmsteps calibrate --from bench/timings/h100.txt --dry-run` prints.
R"(
costs               launch    block     step     load  operand    store scattered     math  exposed    warps
wgmma_persistent      2.82  1435.44    4.349    1.862    0.592    2.342     7.031    1.002    0.063        4
skinny_wgmma         1.898  1245.93   21.824    1.367    0.854    6.779     9.148    1.003    0.043    4.938
split_bf16x6         3.958  1918.25  327.655    0.716    6.921     1.31      5.69    1.001    0.002        4
split_fp16x3         7.392     5472  256.998    1.182    3.567     4.66     6.629     1.01    0.057        4
skinny_split          3.79   92.417  360.471    1.067    0.072    7.038     6.865    1.335    0.339        4
mma_sync             1.961  740.854    0.302    1.956    0.668    4.683    13.485    1.002    0.076    5.031
pipelined            1.767  166.312   51.746    1.981    0.648    4.541    20.576    1.008    0.148     3.68
gemv_split           2.075  207.767   13.578    9.752    0.412   11.585      6.75    1.077    0.015    3.971
patch_per_thread     1.702    2.744    0.343    0.839    0.257    0.055     1.734    3.594        1    3.875
patch_per_warp       1.465  185.598    3.544    0.283    1.179    9.268     0.856    6.255        1    9.111
deep                 1.832  149.057   58.656     0.56    1.462    5.782     0.172    2.229    0.263        4
thin_mma              2.43  120.554   41.978   18.981    2.166    3.135     1.494    1.006     0.46   10.728
copy_pass            0.867   23.019    9.374    6.245     0.05      0.1     4.278     1.01    0.015      0.3
sum_pass             0.766   10.416   329.17    9.667   37.646    0.163     28.04     1.01    0.015      0.3
costs               memory l2_request l2_queue round_trip output_trip contention multicast_start multicast_step sum_start sum_peer sum_line
card                 1.039      1.827    0.025    412.264     1003.47      0.342         110.178          53.66   1735.34   68.378    10.66
)"
