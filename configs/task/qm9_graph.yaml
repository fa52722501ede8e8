# @package _global_
defaults:
  - override /architecture: sam_gan

task: {name: qm9_graph, kind: graphs}
column: null  # of SMILES, if a table has several
samples: 5000
validation_samples: 5000
noise_tokens: 5
generator_widths: [128, 256, 512]
convolution_widths: [128, 64]
aggregation_width: 128
dense_widths: [128, 64]
epoch_steps: 250  # generator steps
critic_steps: 5
penalty: 10.0
temperature: 0.25  # of the Gumbel softmax
spread: 2.0        # weight of the energy distance in the generator's loss; 0 is plain WGAN-GP

epochs: 6
lr: 1e-3
batch_size: 64
betas: [0.5, 0.9]
warmup: 0
schedule: constant

space:
  qsam: [classical, gan_canonical, gan_v1, gan_v2, gan_v3]
  reps: [1, 2, 3]
  init: [normal, xavier, xavier_fan]
