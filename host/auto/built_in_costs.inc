// What `gemmsteps calibrate --from bench/timings/h100.txt --dry-run` prints.
R"(
costs               launch    block     step     load  operand    store scattered     math  exposed    warps
wgmma_persistent     2.817  1400.83   13.531    1.852    0.584    2.375     6.962    1.001    0.052        4
skinny_wgmma         1.917  1197.83   22.284    1.356    0.848    6.777     9.023    1.002     0.04    4.938
split_bf16x6         3.781  2052.09  330.054    0.718    6.866    1.108     6.117        1    0.001        4
split_fp16x3         7.391  5394.62  267.437    1.182    3.462    4.777     6.334    1.006    0.053        4
skinny_split         3.551  497.972  291.436    1.462    0.337    6.262     5.986    1.365    0.353        4
mma_sync              1.92  751.472    0.111    1.941     0.66      4.7    13.356    1.001    0.077     5.12
pipelined            1.832  191.839   34.012    3.111    0.734    3.673    21.123    1.111    0.057    3.654
gemv_split           2.093  203.634   12.219    9.221    0.424   12.872      6.97    1.078    0.015    3.971
patch_per_thread     1.726    0.655    0.122    0.804    0.226    0.012     1.697    3.481        1    3.875
patch_per_warp       1.476   187.74    2.175    0.213    1.157    8.863      0.83    6.359        1    9.483
deep                 1.905  131.866    2.739    0.364    1.288    5.973     0.045    4.071    0.924        4
thin_mma             2.413  121.139   39.171   19.296    2.161    3.312     2.383    1.079    0.355   10.886
copy_pass            0.885        0    8.484    6.104        0        0     5.185        1        0        0
sum_pass               0.8        0  318.761     9.47   38.133    0.219    34.958        1        0        0
costs               memory l2_request l2_queue round_trip output_trip contention multicast_start multicast_step sum_start sum_peer sum_line
card                 1.034      1.863    0.026    406.424     1003.49      0.352         119.331         52.219   1700.04   71.804   10.852
)"
