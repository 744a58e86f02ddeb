# The interface of release 1624a0c. Never edit it: later releases only add.
signatures:
  vsexplore.Anchors: max_radius * n_surface tolerance
  vsexplore.Applicants: returning signs notice
  vsexplore.Diagnostics: n_draws ess rhat fit_rate problem
  vsexplore.Draws: accepts diagnostics chains weights accepts_after
  vsexplore.Evidence: points favourable names n_tolerated tolerance balls comparisons
  vsexplore.Explainer: ''
  vsexplore.FeatureSpace: scale immutable steps * features categorical identifiers mutable directions
    limits special derived values valid labels
  vsexplore.Forest: n_samples depth weights
  vsexplore.FullRegion: '* tolerance'
  vsexplore.GaussianBall: radius * n_draws tolerance
  vsexplore.KMedoids: k * backend per_class extra_rounds
  vsexplore.LinearModel: weights bias
  vsexplore.MMDCritic: k gamma * n_criticisms per_class
  vsexplore.PointsTable: table cutoff * favourable special sheet
  vsexplore.Polytope: n_samples walk
  vsexplore.Posterior: n_samples * budget
  vsexplore.Problem: evidence model_class probes effort device
  vsexplore.Profiles: blend rounding
  vsexplore.Reasons: count reference ordered rule
  vsexplore.Result: '* summary curve release withheld tables'
  vsexplore.Retrain: n_models vary * steps max_steps learning_rate momentum l2 batch_size epochs
    keep_misfits
  vsexplore.Sampler: ''
  vsexplore.Scores: column * cutoff favourable
  vsexplore.Strategy: ''
  vsexplore.VsexploreError: ''
  vsexplore.VsexploreWarning: ''
  vsexplore.audit: model X release radius kappa seed * applicants budget reasons lies sampler
    augmentation space metric groups published model_class decisions check gaming anchors margin_width
    device cache
  vsexplore.boundary_pairs: X favourable_mask radius
  vsexplore.compare_coverage: models X * space rows device seed
  vsexplore.coverage: model X * space rows device seed
  vsexplore.credit_default: ''
  vsexplore.explore: model X radius kappa seed * applicants budget reasons explainer profiles
    lies sampler augmentation space metric groups strategy published model_class decisions check
    levels alpha search min_shown max_shown repeats baseline gaming anchors margin_width device
    cache
  vsexplore.give_me_some_credit: path
  vsexplore.load: run_directory
  vsexplore.read_table: path * sheet separator decimal encoding header_line text percent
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
defaults:
  vsexplore.Anchors: {max_radius: 1.0, n_surface: 8, tolerance: 0.005}
  vsexplore.Applicants: {returning: false}
  vsexplore.Diagnostics: {fit_rate: 1.0, problem: ''}
  vsexplore.Evidence: {n_tolerated: 0, tolerance: 0.0}
  vsexplore.FeatureSpace: {scale: standard}
  vsexplore.Forest: {n_samples: 2000, weights: model}
  vsexplore.FullRegion: {tolerance: 0.01}
  vsexplore.GaussianBall: {radius: 0.1, n_draws: 10, tolerance: 0.02}
  vsexplore.KMedoids: {backend: native, per_class: false, extra_rounds: 0}
  vsexplore.MMDCritic: {per_class: false}
  vsexplore.PointsTable: {favourable: at_or_above}
  vsexplore.Polytope: {n_samples: 4000, walk: billiard}
  vsexplore.Posterior: {n_samples: 1000, budget: 1.0}
  vsexplore.Problem: {effort: 1.0}
  vsexplore.Profiles: {blend: 1}
  vsexplore.Reasons: {count: 4, reference: all, ordered: true}
  vsexplore.Retrain: {n_models: 400, vary: hyperparameters, steps: 1000, max_steps: 20000,
    keep_misfits: false}
  vsexplore.audit: {kappa: 0.3, seed: 0, lies: any, metric: max, check: true, gaming: true,
    anchors: false, device: auto}
  vsexplore.compare_coverage: {device: auto, seed: 0}
  vsexplore.coverage: {device: auto, seed: 0}
  vsexplore.explore: {kappa: 0.3, seed: 0, lies: any, metric: max, strategy: margin, check: true,
    search: scan, min_shown: 0.2, max_shown: 30, repeats: 1, baseline: true, gaming: true,
    anchors: false, device: auto}
  vsexplore.sample_cone: {seed: 0, device: cpu}
  vsexplore.wrap: {output: auto}
  vsexplore.theory.Proposition2: {d: 3, r: 0.4, alpha_small: 0.5, alpha_large: 0.8}
  vsexplore.theory.Proposition3: {r: 0.2}
  vsexplore.theory.upper_bound: {refined: true}
options:
  augmentation=anchors: vsexplore.Anchors max_radius n_surface tolerance
  augmentation=full_region: vsexplore.FullRegion tolerance
  augmentation=gaussian_ball: vsexplore.GaussianBall radius n_draws tolerance
  augmentation=none: vsexplore.explain.augmentation.NoAugmentation
  data=credit_default: vsexplore.cli.sources.CreditDefault rows release published
  data=file: vsexplore.cli.sources.TableFile path rows outcome sheet separator decimal
    encoding header_line text percent release published
  data=give_me_some_credit: vsexplore.cli.sources.GiveMeSomeCredit path rows release published
  explainer=kmedoids: vsexplore.KMedoids k backend per_class extra_rounds
  explainer=mmd_critic: vsexplore.MMDCritic k gamma n_criticisms per_class
  explainer=pool: vsexplore.explain.pool.Pool k
  model=file: vsexplore.cli.sources.ModelFile path favourable threshold cutoff output columns
    activation missing trusted
  model=logistic: vsexplore.models.reference.Logistic bias
  model=mlp: vsexplore.models.reference.MLP hidden steps
  model=mlp2: vsexplore.models.reference.MLP hidden steps
  model=points: vsexplore.cli.sources.points_file path cutoff favourable special sheet
  model=scores: vsexplore.Scores column cutoff favourable
  model=svm: vsexplore.models.reference.SVM bias
  model=tree: vsexplore.models.reference.Tree max_depth
  sampler=auto: vsexplore.samplers.choice.DefaultSampler n_models n_samples
  sampler=forest: vsexplore.Forest n_samples depth weights
  sampler=hyperparameters: vsexplore.Retrain n_models vary steps max_steps learning_rate
    momentum l2 batch_size epochs keep_misfits
  sampler=john: vsexplore.Polytope n_samples walk
  sampler=polytope: vsexplore.Polytope n_samples walk
  sampler=posterior: vsexplore.Posterior n_samples budget
  sampler=random_init: vsexplore.Retrain n_models vary steps max_steps epochs keep_misfits
  sampler=unfiltered: vsexplore.Retrain n_models vary learning_rate momentum l2 batch_size
    epochs keep_misfits
  task=audit: vsexplore.cli.tasks.Audit
  task=coverage: vsexplore.cli.tasks.Coverage rows models
  task=explore: vsexplore.cli.tasks.Explore
  task=gather: vsexplore.cli.gather.Gather path table
  task=theory: vsexplore.cli.tasks.Theory dimensions
experiments: coverage_theorem paper_fairness paper_linear paper_linear_no_bias paper_mlp
  paper_mlp_unfiltered smoke
keys: radius kappa metric budget lies seed device applicants reasons space profiles groups
  model_class decisions release published strategy search min_shown max_shown levels alpha
  repeats check baseline gaming anchors margin_width fail_unless_safe cache threads preset
  applicants.returning applicants.signs applicants.notice reasons.count reasons.reference
  reasons.ordered reasons.rule space.scale space.steps space.immutable space.features space.categorical
  space.identifiers space.mutable space.directions space.limits space.special space.derived
  space.values space.labels space.valid profiles.blend profiles.rounding
