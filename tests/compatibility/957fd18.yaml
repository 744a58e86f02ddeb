# The interface of release 957fd18. Never edit it: later releases only add.
signatures:
  vsexplore.Anchors: max_radius * n_surface tolerance
  vsexplore.FeatureSpace: scale immutable steps * categorical identifiers
  vsexplore.FullRegion: '* tolerance'
  vsexplore.GaussianBall: radius * n_draws tolerance
  vsexplore.KMedoids: k * backend
  vsexplore.LinearModel: weights bias
  vsexplore.MMDCritic: k gamma * n_criticisms
  vsexplore.Polytope: n_samples walk
  vsexplore.Posterior: n_samples * budget
  vsexplore.Result: '* summary curve release withheld tables'
  vsexplore.Retrain: n_models vary * steps max_steps learning_rate momentum l2 batch_size
  vsexplore.Scores: column * cutoff favourable
  vsexplore.VsexploreError: ''
  vsexplore.VsexploreWarning: ''
  vsexplore.audit: model X release radius kappa seed * sampler augmentation space metric groups published
    model_class check gaming anchors margin_width device cache
  vsexplore.boundary_pairs: X favourable_mask radius
  vsexplore.compare_coverage: models X * space rows device seed
  vsexplore.coverage: model X * space rows device seed
  vsexplore.credit_default: ''
  vsexplore.explore: model X radius kappa seed * explainer sampler augmentation space metric groups
    strategy published model_class check levels alpha search repeats baseline gaming anchors margin_width
    device cache
  vsexplore.give_me_some_credit: path
  vsexplore.load: run_directory
  vsexplore.read_table: path * sheet separator decimal encoding header_line text
  vsexplore.sample_cone: A n seed * device
  vsexplore.wrap: estimator favourable threshold * cutoff output columns
  vsexplore.theory.Proposition1: ''
  vsexplore.theory.Proposition2: '* d r alpha_small alpha_large'
  vsexplore.theory.Proposition3: '* r'
  vsexplore.theory.boundary_certainty: d alpha r
  vsexplore.theory.certainty_floor: r
  vsexplore.theory.in_version_space: w w_star alpha
  vsexplore.theory.lower_bound: d alpha r
  vsexplore.theory.smallest_alpha: d r kappa
  vsexplore.theory.threshold_certainty: refused accepted r
  vsexplore.theory.upper_bound: d alpha r * refined
  vsexplore.samplers.base.Balls: centres radii favourable free
  vsexplore.samplers.base.Evidence: points favourable names n_tolerated tolerance balls
  vsexplore.samplers.base.Problem: evidence model_class probes effort device
  vsexplore.samplers.base.Diagnostics: n_draws ess rhat fit_rate problem
  vsexplore.samplers.base.Draws: accepts diagnostics
  vsexplore.samplers.base.Sampler: ''
options:
  augmentation=anchors: vsexplore.Anchors max_radius n_surface tolerance
  augmentation=full_region: vsexplore.FullRegion tolerance
  augmentation=gaussian_ball: vsexplore.GaussianBall radius n_draws tolerance
  augmentation=none: vsexplore.explain.augmentation.NoAugmentation
  data=credit_default: vsexplore.cli.sources.CreditDefault rows
  data=file: vsexplore.cli.sources.TableFile path rows outcome sheet separator decimal encoding header_line
    text
  data=give_me_some_credit: vsexplore.cli.sources.GiveMeSomeCredit path rows
  explainer=kmedoids: vsexplore.KMedoids k backend
  explainer=mmd_critic: vsexplore.MMDCritic k gamma n_criticisms
  model=file: vsexplore.cli.sources.ModelFile path favourable threshold cutoff output columns activation
    missing trusted
  model=logistic: vsexplore.models.reference.Logistic
  model=mlp: vsexplore.models.reference.MLP hidden steps
  model=mlp2: vsexplore.models.reference.MLP hidden steps
  model=scores: vsexplore.Scores column cutoff favourable
  model=svm: vsexplore.models.reference.SVM
  model=tree: vsexplore.models.reference.Tree max_depth
  sampler=auto: vsexplore.study.options.DefaultSampler n_models n_samples
  sampler=hyperparameters: vsexplore.Retrain n_models vary steps max_steps learning_rate momentum
    l2 batch_size
  sampler=john: vsexplore.Polytope n_samples walk
  sampler=polytope: vsexplore.Polytope n_samples walk
  sampler=posterior: vsexplore.Posterior n_samples budget
  sampler=random_init: vsexplore.Retrain n_models vary steps max_steps
  task=audit: vsexplore.cli.tasks.Audit
  task=coverage: vsexplore.cli.tasks.Coverage rows models
  task=explore: vsexplore.cli.tasks.Explore
  task=gather: vsexplore.cli.gather.Gather path table
  task=theory: vsexplore.cli.tasks.Theory dimensions
experiments: coverage_theorem paper_fairness paper_linear paper_mlp smoke
keys: radius kappa metric seed device space groups model_class release published strategy search levels
  alpha repeats check baseline gaming anchors margin_width fail_unless_safe cache threads preset space.scale
  space.steps space.immutable space.categorical space.identifiers
