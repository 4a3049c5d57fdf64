# Made by `python -m ewasmi.config.schema > config/schema.yaml`.
$schema: https://json-schema.org/draft/2020-12/schema
title: A config of ewasmi
anyOf:
- {$ref: '#/$defs/EwasConfig'}
- {$ref: '#/$defs/SimulationConfig'}
- {$ref: '#/$defs/LongitudinalConfig'}
$defs:
  Condition:
    additionalProperties: false
    description: What a variable must be. A level, or a list of them, may be given alone.
    properties:
      levels:
        $ref: '#/$defs/OneOrMore_Annotated_str__BeforeValidator__'
        default: []
        description: Any of these categories.
      min:
        anyOf:
        - {type: number}
        - {type: 'null'}
        default: null
        description: At least this.
      max:
        anyOf:
        - {type: number}
        - {type: 'null'}
        default: null
        description: At most this.
    title: Condition
    type: object
  Entries:
    anyOf:
    - items:
        anyOf:
        - type: [string, number, boolean]
        - format: path
          type: [string, number, boolean]
        - items:
            type: [string, number, boolean]
          type: array
      type: array
    - anyOf:
      - type: [string, number, boolean]
      - format: path
        type: [string, number, boolean]
      - items:
          type: [string, number, boolean]
        type: array
  EwasConfig:
    additionalProperties: false
    description: An EWAS, or several on the same data.
    properties:
      methylation:
        anyOf:
        - format: path
          type: [string, number, boolean]
        - type: [string, number, boolean]
        description: 'The matrix: a file, or a URL to download.'
      samples: {$ref: '#/$defs/OneOrMore_Annotated_Union_Annotated_Path__AfterValidator___str___WrapValidator___MinLen_min_length_1_',
        description: 'The sample table, or several to join by id.', minItems: 1}
      sample_id:
        $ref: '#/$defs/OneOrMore_str_'
        default: [auto]
        description: The id column, or one for each table. `auto` takes the one that matches the matrix's names.
      matrix:
        $ref: '#/$defs/MatrixOptions'
        default: {orientation: auto, object: null, missing: null, detection_p: 0.01, same_scale: false}
        description: How to read the matrix, where that is not plain from the file.
      output:
        default: results
        description: The folder for the results.
        format: path
        type: [string, number, boolean]
      manifest:
        anyOf:
        - format: path
          type: [string, number, boolean]
        - {type: 'null'}
        default: null
        description: A table that gives each site its chromosome, position and gene.
      manifest_columns:
        additionalProperties:
          type: [string, number, boolean]
        default: {}
        description: The manifest's names for these columns, where they are not the usual ones.
        propertyNames:
          enum: [site, chromosome, position, gene]
        type: object
      exclude_samples:
        $ref: '#/$defs/Entries'
        default: []
        description: 'Samples to leave out: ids, files of ids, or both. A list that matches no sample is an error.'
      exclude_sites:
        $ref: '#/$defs/Entries'
        default: []
        description: 'Sites to leave out: ids, files of ids, or both. They keep their rows in the results, with a note.'
      exclude_chromosomes:
        $ref: '#/$defs/OneOrMore_Annotated_str__AfterValidator__'
        default: []
        description: Chromosomes to leave out, such as `[X, Y]`; chrX and 23 also mean X. It needs the manifest.
      model:
        description: 'Each site''s regression, as an R formula: `age + sex * smoking`, or `ill ~ methylation + age`.'
        type: [string, number, boolean]
      exposure:
        anyOf:
        - type: [string, number, boolean]
        - items:
            type: [string, number, boolean]
          type: array
        default: ''
        description: 'What is tested: a variable, with all the terms that hold it, or one term, or a list of these.'
      contrasts:
        additionalProperties:
          type: [string, number, boolean]
        default: {}
        description: 'Linear combinations of the exposure''s columns, as in `{quit: smoking_current - smoking_former}`.'
        type: object
      subset:
        additionalProperties: true
        default: {}
        description: 'Analyse only these samples, as in `{sex: male, age: {min: 18, max: 65}, site: [north, east]}`.'
        type: object
      variables:
        additionalProperties: {$ref: '#/$defs/VariableSpec'}
        default: {}
        description: Types, levels and missing codes, for the variables whose values do not show them.
        type: object
      auxiliary:
        $ref: '#/$defs/OneOrMore_str_'
        default: []
        description: Variables that help to impute and are not in the model.
      method:
        default: score_bins
        description: How missing covariates are handled. Those other than the default are mainly for comparison.
        enum: [score_bins, complete_case, separate, random_bins, naive, wu, wu_bins, pca, ipw]
        type: string
      imputer:
        default: bayesian
        description: How the paper's methods draw values. `polyreg` is the paper's own, and its p-values are too small.
        enum: [bayesian, polyreg]
        type: string
      imputations: {default: 100, description: 'The number of imputed data sets. `score_bins` uses it only for samples that
          lack several variables, and

          then takes at least 100.', maximum: 1000, minimum: 2, type: integer}
      bin_size:
        anyOf:
        - {const: auto, type: string}
        - {exclusiveMinimum: 0, type: integer}
        default: auto
        description: 'The number of sites in a bin. `auto` is a tenth of the samples, and at most 150. Under the paper''s

          methods it is smaller if few samples have the variable.'
      thinning:
        anyOf:
        - {const: auto, type: string}
        - {exclusiveMinimum: 0, type: integer}
        default: auto
        description: 'The sweeps of the chained equations for each data set that is kept. `auto` sets it from their

          autocorrelation.'
      selection_alpha: {default: 0.05, description: 'The family-wise level of the complete-case hits that `naive`, `wu` and
          `wu_bins` select from.', exclusiveMinimum: 0, maximum: 1, type: number}
      delta:
        additionalProperties:
          anyOf:
          - {type: number}
          - additionalProperties: {type: number}
            type: object
        default: {}
        description: 'A shift of a variable''s imputed mean or log-odds, such as `{bmi: 2, smoking: {current: 0.7}}`.'
        type: object
      scale:
        default: as_given
        description: 'The scale of methylation. `standardised` gives each site mean 0 and SD 1; `m_value` turns betas into

          log2(beta / (1 - beta)).'
        enum: [as_given, standardised, m_value]
        type: string
      outliers:
        default: keep
        description: '`iqr` sets values more than 3 interquartile ranges outside a site''s quartiles missing.'
        enum: [keep, iqr, winsorise]
        type: string
      winsorise_fraction: {default: 0.005, description: 'With `outliers: winsorise`, the share of a site''s values that is
          clipped in each tail.', exclusiveMaximum: 0.5, exclusiveMinimum: 0, type: number}
      regression:
        default: least_squares
        description: '`sandwich` is least squares with sandwich errors; `robust` is Huber''s regression with HC0 errors.'
        enum: [least_squares, sandwich, robust]
        type: string
      sandwich:
        anyOf:
        - enum: [HC0, HC1, HC2, HC3]
          type: string
        - {type: 'null'}
        default: null
        description: 'The errors of `regression: sandwich` and of `method: ipw`. By default, `HC3`.'
      principal_components: {default: 0, description: The number of principal components of methylation to add to the model.,
        maximum: 100, minimum: 0, type: integer}
      surrogate_variables:
        anyOf:
        - {const: auto, type: string}
        - {maximum: 100, minimum: 0, type: integer}
        default: 0
        description: The number of surrogate variables to add to the model. `auto` takes those that stand out from noise.
      pedigree:
        anyOf:
        - format: path
          type: [string, number, boolean]
        - {type: 'null'}
        default: null
        description: A pedigree with the samples' ids, which adds a polygenic effect.
      pedigree_columns:
        additionalProperties:
          type: [string, number, boolean]
        default: {}
        description: The pedigree's column for each role, where its name is not a usual one.
        propertyNames:
          enum: [id, father, mother, family, mztwin]
        type: object
      moderated: {default: false, description: 'Whether to shrink the sites'' variances towards each other, as limma''s `eBayes`
          does.', type: boolean}
      tails:
        default: corrected
        description: '`corrected` keeps small p-values right for skewed data. `normal` gives those of lm, rlm and glm.'
        enum: [corrected, normal]
        type: string
      min_call_rate: {default: 0, description: 'A site with values in a smaller share of the samples, after the outlier rule,
          gets no result.', maximum: 1, minimum: 0, type: number}
      joint_test:
        default: auto
        description: 'The joint test of the exposure''s terms. `auto` is `wald`, except that the paper''s methods take `D1`
          for

          several terms with fewer than 25 imputations for each.'
        enum: [auto, wald, D1, D2]
        type: string
      alpha: {default: 0.05, description: The family-wise error rate., exclusiveMinimum: 0, maximum: 1, type: number}
      bonferroni_tests:
        anyOf:
        - {const: auto, type: string}
        - {exclusiveMinimum: 0, type: integer}
        default: auto
        description: 'The number of tests that `alpha` is divided by. `auto` is the sites with a result; 482739 gives a

          subset the whole array''s threshold.'
      seed: {default: 1, description: The same seed gives the same results., minimum: 0, type: integer}
      exports:
        $ref: '#/$defs/OneOrMore_Literal__metal____ewas_catalog____comb_p___'
        default: []
        description: Formats to write for other tools; `comb_p` needs the manifest.
      min_cell: {default: 5, description: 'Files outside `private/` show no count of fewer people than this, and no statistic
          from so few. 0 shows

          everything.', minimum: 0, type: integer}
      published_hits:
        anyOf:
        - format: path
          type: [string, number, boolean]
        - {type: 'null'}
        default: null
        description: A table of sites from another study, to compare the hits with.
      published_threshold: {default: 1.0e-07, description: 'Where the published table has p-values, its sites below this are
          also compared on their own.', exclusiveMinimum: 0, maximum: 1, type: number}
      title:
        anyOf:
        - type: [string, number, boolean]
        - {type: 'null'}
        default: null
        description: The report's heading.
      analysis: {const: ewas, default: ewas, description: 'Which kind of analysis the config describes: `ewas`, `simulation`
          or `longitudinal`.', type: string}
      bins_per_job:
        anyOf:
        - {const: auto, type: string}
        - {exclusiveMinimum: 0, type: integer}
        default: auto
        description: 'The number of bins in a job. `auto` is one if there are at most 100 bins, and otherwise enough to make

          a job''s start-up a small share of its time.'
      models:
        additionalProperties:
          anyOf:
          - type: [string, 'null']
          - {$ref: '#/$defs/ModelKeys'}
        default: {}
        description: 'Named analyses, each with just its `model`, or with its own analysis keys, `strata` and `exports`.

          Its `exclude_samples` and `exclude_sites` add to the top level''s, its `variables` merge with them key by

          key, and any other key replaces the top level''s.'
        type: object
      strata:
        additionalProperties: {$ref: '#/$defs/OneOrMore_str_'}
        default: {}
        description: 'Also run each analysis within these levels, such as `{sex: [female, male]}`.'
        type: object
    required: [methylation, samples]
    title: EwasConfig
    type: object
  LongitudinalConfig:
    additionalProperties: false
    description: Imputation of repeated blood pressure readings, and the heritability of their mean.
    properties:
      min_cell: {default: 5, description: 'Files outside `private/` show no count of fewer people than this, and no statistic
          from so few. 0 shows

          everything.', minimum: 0, type: integer}
      analysis: {const: longitudinal, default: longitudinal, description: Selects this analysis., type: string}
      visits:
        description: 'One row a visit: id, visit, age, sex, sbp, treated, and bmi or height and weight; optional cohort.'
        format: path
        type: [string, number, boolean]
      pedigree:
        anyOf:
        - format: path
          type: [string, number, boolean]
        - {type: 'null'}
        default: null
        description: 'One row a person: id, father, mother; optional family and mztwin. Heritability needs it.'
      complete_visits:
        anyOf:
        - format: path
          type: [string, number, boolean]
        - {type: 'null'}
        default: null
        description: In a simulated study, the visits before any went missing. Adds a `complete` row to compare with.
      columns:
        additionalProperties:
          type: [string, number, boolean]
        default: {}
        description: 'The visit table''s own column names, such as `{visit: PERIOD}`.'
        propertyNames:
          enum: [id, visit, age, sex, sbp, treated, bmi, height, weight, cohort, family]
        type: object
      pedigree_columns:
        additionalProperties:
          type: [string, number, boolean]
        default: {}
        description: The pedigree's own column names.
        propertyNames:
          enum: [id, father, mother, family, mztwin]
        type: object
      missing:
        $ref: '#/$defs/OneOrMore_str_'
        default: []
        description: Codes that mean missing in the visit table's measurements, such as -9.
      height_unit:
        default: cm
        description: The unit of the height column.
        enum: [cm, m, in]
        type: string
      weight_unit:
        default: kg
        description: The unit of the weight column.
        enum: [kg, lb]
        type: string
      schedule:
        anyOf:
        - additionalProperties: {$ref: '#/$defs/OneOrMore_Annotated_float__Gt___MinLen_min_length_1_', minItems: 1}
          type: object
        - {$ref: '#/$defs/OneOrMore_Annotated_float__Gt___MinLen_min_length_1_', minItems: 1}
        - {type: 'null'}
        default: null
        description: Years between visits, for all or by cohort; the last repeats. By default, each cohort's median gaps.
      methods:
        $ref: '#/$defs/OneOrMore_Literal__casewise____propensity____regression____family____MinLen_min_length_1_'
        default: [casewise, propensity, regression, family]
        description: The ways to handle gaps, each reported in its own row.
        minItems: 1
      min_visits: {default: 3, description: People with fewer recorded pressures are left out., minimum: 1, type: integer}
      age_window:
        default: [35, 50]
        description: The trait is the mean pressure between these ages, both included.
        maxItems: 2
        minItems: 2
        prefixItems:
        - {type: number}
        - {type: number}
        type: array
      adjust_treated: {default: true, description: Whether to raise treated readings by Levy's adjustment., type: boolean}
      likelihood:
        default: ml
        description: How the variance components are fitted. SOLAR uses `ml`.
        enum: [ml, reml]
        type: string
      imputations: {default: 10, description: The number of imputed data sets for each method., maximum: 1000, minimum: 2,
        type: integer}
      seed: {default: 1, description: The same seed gives the same results., minimum: 0, type: integer}
      title:
        anyOf:
        - type: [string, number, boolean]
        - {type: 'null'}
        default: null
        description: The report's heading.
      output:
        default: results
        description: The folder for the results.
        format: path
        type: [string, number, boolean]
    required: [visits, analysis]
    title: LongitudinalConfig
    type: object
  MatrixOptions:
    additionalProperties: false
    description: How to read the methylation matrix.
    properties:
      orientation:
        default: auto
        description: '`auto` takes the axis whose names are the sample table''s ids.'
        enum: [auto, sites_in_rows, samples_in_rows]
        type: string
      object:
        anyOf:
        - type: [string, number, boolean]
        - {type: 'null'}
        default: null
        description: The R object, sheet, AnnData layer or HDF5 data set to read, where a file has several.
      missing:
        anyOf:
        - {$ref: '#/$defs/OneOrMore_float_'}
        - {type: 'null'}
        default: null
        description: Codes that mean missing in the matrix, such as -9. `[]` says that it has none.
      detection_p: {default: 0.01, description: 'Where the matrix has detection p-value columns, a value with a larger p is
          set missing.', exclusiveMinimum: 0, maximum: 1, type: number}
      same_scale: {default: false, description: 'Confirms that all samples are on one scale, when only some have all their
          values between 0 and 1.', type: boolean}
    title: MatrixOptions
    type: object
  ModelKeys:
    additionalProperties: false
    description: The keys that a model may have.
    properties:
      manifest:
        anyOf:
        - format: path
          type: [string, number, boolean]
        - {type: 'null'}
        default: null
        description: A table that gives each site its chromosome, position and gene.
      manifest_columns:
        additionalProperties:
          type: [string, number, boolean]
        default: {}
        description: The manifest's names for these columns, where they are not the usual ones.
        propertyNames:
          enum: [site, chromosome, position, gene]
        type: object
      exclude_samples:
        $ref: '#/$defs/Entries'
        default: []
        description: 'Samples to leave out: ids, files of ids, or both. A list that matches no sample is an error.'
      exclude_sites:
        $ref: '#/$defs/Entries'
        default: []
        description: 'Sites to leave out: ids, files of ids, or both. They keep their rows in the results, with a note.'
      exclude_chromosomes:
        $ref: '#/$defs/OneOrMore_Annotated_str__AfterValidator__'
        default: []
        description: Chromosomes to leave out, such as `[X, Y]`; chrX and 23 also mean X. It needs the manifest.
      model:
        description: 'Each site''s regression, as an R formula: `age + sex * smoking`, or `ill ~ methylation + age`.'
        type: [string, number, boolean]
      exposure:
        anyOf:
        - type: [string, number, boolean]
        - items:
            type: [string, number, boolean]
          type: array
        default: ''
        description: 'What is tested: a variable, with all the terms that hold it, or one term, or a list of these.'
      contrasts:
        additionalProperties:
          type: [string, number, boolean]
        default: {}
        description: 'Linear combinations of the exposure''s columns, as in `{quit: smoking_current - smoking_former}`.'
        type: object
      subset:
        additionalProperties: true
        default: {}
        description: 'Analyse only these samples, as in `{sex: male, age: {min: 18, max: 65}, site: [north, east]}`.'
        type: object
      variables:
        additionalProperties: {$ref: '#/$defs/VariableSpec'}
        default: {}
        description: Types, levels and missing codes, for the variables whose values do not show them.
        type: object
      auxiliary:
        $ref: '#/$defs/OneOrMore_str_'
        default: []
        description: Variables that help to impute and are not in the model.
      method:
        default: score_bins
        description: How missing covariates are handled. Those other than the default are mainly for comparison.
        enum: [score_bins, complete_case, separate, random_bins, naive, wu, wu_bins, pca, ipw]
        type: string
      imputer:
        default: bayesian
        description: How the paper's methods draw values. `polyreg` is the paper's own, and its p-values are too small.
        enum: [bayesian, polyreg]
        type: string
      imputations: {default: 100, description: 'The number of imputed data sets. `score_bins` uses it only for samples that
          lack several variables, and

          then takes at least 100.', maximum: 1000, minimum: 2, type: integer}
      bin_size:
        anyOf:
        - {const: auto, type: string}
        - {exclusiveMinimum: 0, type: integer}
        default: auto
        description: 'The number of sites in a bin. `auto` is a tenth of the samples, and at most 150. Under the paper''s

          methods it is smaller if few samples have the variable.'
      thinning:
        anyOf:
        - {const: auto, type: string}
        - {exclusiveMinimum: 0, type: integer}
        default: auto
        description: 'The sweeps of the chained equations for each data set that is kept. `auto` sets it from their

          autocorrelation.'
      selection_alpha: {default: 0.05, description: 'The family-wise level of the complete-case hits that `naive`, `wu` and
          `wu_bins` select from.', exclusiveMinimum: 0, maximum: 1, type: number}
      delta:
        additionalProperties:
          anyOf:
          - {type: number}
          - additionalProperties: {type: number}
            type: object
        default: {}
        description: 'A shift of a variable''s imputed mean or log-odds, such as `{bmi: 2, smoking: {current: 0.7}}`.'
        type: object
      scale:
        default: as_given
        description: 'The scale of methylation. `standardised` gives each site mean 0 and SD 1; `m_value` turns betas into

          log2(beta / (1 - beta)).'
        enum: [as_given, standardised, m_value]
        type: string
      outliers:
        default: keep
        description: '`iqr` sets values more than 3 interquartile ranges outside a site''s quartiles missing.'
        enum: [keep, iqr, winsorise]
        type: string
      winsorise_fraction: {default: 0.005, description: 'With `outliers: winsorise`, the share of a site''s values that is
          clipped in each tail.', exclusiveMaximum: 0.5, exclusiveMinimum: 0, type: number}
      regression:
        default: least_squares
        description: '`sandwich` is least squares with sandwich errors; `robust` is Huber''s regression with HC0 errors.'
        enum: [least_squares, sandwich, robust]
        type: string
      sandwich:
        anyOf:
        - enum: [HC0, HC1, HC2, HC3]
          type: string
        - {type: 'null'}
        default: null
        description: 'The errors of `regression: sandwich` and of `method: ipw`. By default, `HC3`.'
      principal_components: {default: 0, description: The number of principal components of methylation to add to the model.,
        maximum: 100, minimum: 0, type: integer}
      surrogate_variables:
        anyOf:
        - {const: auto, type: string}
        - {maximum: 100, minimum: 0, type: integer}
        default: 0
        description: The number of surrogate variables to add to the model. `auto` takes those that stand out from noise.
      pedigree:
        anyOf:
        - format: path
          type: [string, number, boolean]
        - {type: 'null'}
        default: null
        description: A pedigree with the samples' ids, which adds a polygenic effect.
      pedigree_columns:
        additionalProperties:
          type: [string, number, boolean]
        default: {}
        description: The pedigree's column for each role, where its name is not a usual one.
        propertyNames:
          enum: [id, father, mother, family, mztwin]
        type: object
      moderated: {default: false, description: 'Whether to shrink the sites'' variances towards each other, as limma''s `eBayes`
          does.', type: boolean}
      tails:
        default: corrected
        description: '`corrected` keeps small p-values right for skewed data. `normal` gives those of lm, rlm and glm.'
        enum: [corrected, normal]
        type: string
      min_call_rate: {default: 0, description: 'A site with values in a smaller share of the samples, after the outlier rule,
          gets no result.', maximum: 1, minimum: 0, type: number}
      joint_test:
        default: auto
        description: 'The joint test of the exposure''s terms. `auto` is `wald`, except that the paper''s methods take `D1`
          for

          several terms with fewer than 25 imputations for each.'
        enum: [auto, wald, D1, D2]
        type: string
      alpha: {default: 0.05, description: The family-wise error rate., exclusiveMinimum: 0, maximum: 1, type: number}
      bonferroni_tests:
        anyOf:
        - {const: auto, type: string}
        - {exclusiveMinimum: 0, type: integer}
        default: auto
        description: 'The number of tests that `alpha` is divided by. `auto` is the sites with a result; 482739 gives a

          subset the whole array''s threshold.'
      seed: {default: 1, description: The same seed gives the same results., minimum: 0, type: integer}
      exports:
        $ref: '#/$defs/OneOrMore_Literal__metal____ewas_catalog____comb_p___'
        default: []
        description: Formats to write for other tools; `comb_p` needs the manifest.
      strata:
        additionalProperties: {$ref: '#/$defs/OneOrMore_str_'}
        default: {}
        type: object
    title: ModelKeys
    type: object
  OneOrMore_Annotated_Compared__BeforeValidator__:
    anyOf:
    - items: {}
      type: array
    - {}
  OneOrMore_Annotated_Mechanism__BeforeValidator___MinLen_min_length_1_:
    anyOf:
    - items: {}
      type: array
    - {}
  OneOrMore_Annotated_Union_Annotated_Path__AfterValidator___str___WrapValidator___MinLen_min_length_1_:
    anyOf:
    - items:
        anyOf:
        - format: path
          type: [string, number, boolean]
        - type: [string, number, boolean]
      type: array
    - anyOf:
      - format: path
        type: [string, number, boolean]
      - type: [string, number, boolean]
  OneOrMore_Annotated_Union_Literal__auto____Annotated_int__Gt____WrapValidator__:
    anyOf:
    - items:
        anyOf:
        - {const: auto, type: string}
        - {exclusiveMinimum: 0, type: integer}
      type: array
    - anyOf:
      - {const: auto, type: string}
      - {exclusiveMinimum: 0, type: integer}
  OneOrMore_Annotated_float__Gt___MinLen_min_length_1_:
    anyOf:
    - items: {exclusiveMinimum: 0, type: number}
      type: array
    - {exclusiveMinimum: 0, type: number}
  OneOrMore_Annotated_str__AfterValidator__:
    anyOf:
    - items:
        type: [string, number, boolean]
      type: array
    - type: [string, number, boolean]
  OneOrMore_Annotated_str__BeforeValidator__:
    anyOf:
    - items:
        anyOf:
        - type: [string, number, boolean]
        - {type: number}
        - {type: boolean}
      type: array
    - anyOf:
      - type: [string, number, boolean]
      - {type: number}
      - {type: boolean}
  OneOrMore_Literal__bayesian____polyreg___:
    anyOf:
    - items:
        enum: [bayesian, polyreg]
        type: string
      type: array
    - enum: [bayesian, polyreg]
      type: string
  OneOrMore_Literal__casewise____propensity____regression____family____MinLen_min_length_1_:
    anyOf:
    - items:
        enum: [casewise, propensity, regression, family]
        type: string
      type: array
    - enum: [casewise, propensity, regression, family]
      type: string
  OneOrMore_Literal__metal____ewas_catalog____comb_p___:
    anyOf:
    - items:
        enum: [metal, ewas_catalog, comb_p]
        type: string
      type: array
    - enum: [metal, ewas_catalog, comb_p]
      type: string
  OneOrMore_float_:
    anyOf:
    - items: {type: number}
      type: array
    - {type: number}
  OneOrMore_str_:
    anyOf:
    - items:
        type: [string, number, boolean]
      type: array
    - type: [string, number, boolean]
  SimulationConfig:
    additionalProperties: false
    description: A comparison of methods on a complete data set, whose values are masked again and again.
    properties:
      methylation:
        anyOf:
        - format: path
          type: [string, number, boolean]
        - type: [string, number, boolean]
        description: 'The matrix: a file, or a URL to download.'
      samples: {$ref: '#/$defs/OneOrMore_Annotated_Union_Annotated_Path__AfterValidator___str___WrapValidator___MinLen_min_length_1_',
        description: 'The sample table, or several to join by id.', minItems: 1}
      sample_id:
        $ref: '#/$defs/OneOrMore_str_'
        default: [auto]
        description: The id column, or one for each table. `auto` takes the one that matches the matrix's names.
      matrix:
        $ref: '#/$defs/MatrixOptions'
        default: {orientation: auto, object: null, missing: null, detection_p: 0.01, same_scale: false}
        description: How to read the matrix, where that is not plain from the file.
      output:
        default: results
        description: The folder for the results.
        format: path
        type: [string, number, boolean]
      manifest:
        anyOf:
        - format: path
          type: [string, number, boolean]
        - {type: 'null'}
        default: null
        description: A table that gives each site its chromosome, position and gene.
      manifest_columns:
        additionalProperties:
          type: [string, number, boolean]
        default: {}
        description: The manifest's names for these columns, where they are not the usual ones.
        propertyNames:
          enum: [site, chromosome, position, gene]
        type: object
      exclude_samples:
        $ref: '#/$defs/Entries'
        default: []
        description: 'Samples to leave out: ids, files of ids, or both. A list that matches no sample is an error.'
      exclude_sites:
        $ref: '#/$defs/Entries'
        default: []
        description: 'Sites to leave out: ids, files of ids, or both. They keep their rows in the results, with a note.'
      exclude_chromosomes:
        $ref: '#/$defs/OneOrMore_Annotated_str__AfterValidator__'
        default: []
        description: Chromosomes to leave out, such as `[X, Y]`; chrX and 23 also mean X. It needs the manifest.
      model:
        description: 'Each site''s regression, as an R formula: `age + sex * smoking`, or `ill ~ methylation + age`.'
        type: [string, number, boolean]
      exposure:
        anyOf:
        - type: [string, number, boolean]
        - items:
            type: [string, number, boolean]
          type: array
        default: ''
        description: 'What is tested: a variable, with all the terms that hold it, or one term, or a list of these.'
      contrasts:
        additionalProperties:
          type: [string, number, boolean]
        default: {}
        description: 'Linear combinations of the exposure''s columns, as in `{quit: smoking_current - smoking_former}`.'
        type: object
      subset:
        additionalProperties: true
        default: {}
        description: 'Analyse only these samples, as in `{sex: male, age: {min: 18, max: 65}, site: [north, east]}`.'
        type: object
      variables:
        additionalProperties: {$ref: '#/$defs/VariableSpec'}
        default: {}
        description: Types, levels and missing codes, for the variables whose values do not show them.
        type: object
      auxiliary:
        $ref: '#/$defs/OneOrMore_str_'
        default: []
        description: Variables that help to impute and are not in the model.
      method:
        default: score_bins
        description: How missing covariates are handled. Those other than the default are mainly for comparison.
        enum: [score_bins, complete_case, separate, random_bins, naive, wu, wu_bins, pca, ipw]
        type: string
      imputer:
        default: bayesian
        description: How the paper's methods draw values. `polyreg` is the paper's own, and its p-values are too small.
        enum: [bayesian, polyreg]
        type: string
      imputations: {default: 100, description: 'The number of imputed data sets. `score_bins` uses it only for samples that
          lack several variables, and

          then takes at least 100.', maximum: 1000, minimum: 2, type: integer}
      bin_size:
        anyOf:
        - {const: auto, type: string}
        - {exclusiveMinimum: 0, type: integer}
        default: auto
        description: 'The number of sites in a bin. `auto` is a tenth of the samples, and at most 150. Under the paper''s

          methods it is smaller if few samples have the variable.'
      thinning:
        anyOf:
        - {const: auto, type: string}
        - {exclusiveMinimum: 0, type: integer}
        default: auto
        description: 'The sweeps of the chained equations for each data set that is kept. `auto` sets it from their

          autocorrelation.'
      selection_alpha: {default: 0.05, description: 'The family-wise level of the complete-case hits that `naive`, `wu` and
          `wu_bins` select from.', exclusiveMinimum: 0, maximum: 1, type: number}
      delta:
        additionalProperties:
          anyOf:
          - {type: number}
          - additionalProperties: {type: number}
            type: object
        default: {}
        description: 'A shift of a variable''s imputed mean or log-odds, such as `{bmi: 2, smoking: {current: 0.7}}`.'
        type: object
      scale:
        default: as_given
        description: 'The scale of methylation. `standardised` gives each site mean 0 and SD 1; `m_value` turns betas into

          log2(beta / (1 - beta)).'
        enum: [as_given, standardised, m_value]
        type: string
      outliers:
        default: keep
        description: '`iqr` sets values more than 3 interquartile ranges outside a site''s quartiles missing.'
        enum: [keep, iqr, winsorise]
        type: string
      winsorise_fraction: {default: 0.005, description: 'With `outliers: winsorise`, the share of a site''s values that is
          clipped in each tail.', exclusiveMaximum: 0.5, exclusiveMinimum: 0, type: number}
      regression:
        default: least_squares
        description: '`sandwich` is least squares with sandwich errors; `robust` is Huber''s regression with HC0 errors.'
        enum: [least_squares, sandwich, robust]
        type: string
      sandwich:
        anyOf:
        - enum: [HC0, HC1, HC2, HC3]
          type: string
        - {type: 'null'}
        default: null
        description: 'The errors of `regression: sandwich` and of `method: ipw`. By default, `HC3`.'
      principal_components: {default: 0, description: The number of principal components of methylation to add to the model.,
        maximum: 100, minimum: 0, type: integer}
      surrogate_variables:
        anyOf:
        - {const: auto, type: string}
        - {maximum: 100, minimum: 0, type: integer}
        default: 0
        description: The number of surrogate variables to add to the model. `auto` takes those that stand out from noise.
      pedigree:
        anyOf:
        - format: path
          type: [string, number, boolean]
        - {type: 'null'}
        default: null
        description: A pedigree with the samples' ids, which adds a polygenic effect.
      pedigree_columns:
        additionalProperties:
          type: [string, number, boolean]
        default: {}
        description: The pedigree's column for each role, where its name is not a usual one.
        propertyNames:
          enum: [id, father, mother, family, mztwin]
        type: object
      moderated: {default: false, description: 'Whether to shrink the sites'' variances towards each other, as limma''s `eBayes`
          does.', type: boolean}
      tails:
        default: corrected
        description: '`corrected` keeps small p-values right for skewed data. `normal` gives those of lm, rlm and glm.'
        enum: [corrected, normal]
        type: string
      min_call_rate: {default: 0, description: 'A site with values in a smaller share of the samples, after the outlier rule,
          gets no result.', maximum: 1, minimum: 0, type: number}
      joint_test:
        default: auto
        description: 'The joint test of the exposure''s terms. `auto` is `wald`, except that the paper''s methods take `D1`
          for

          several terms with fewer than 25 imputations for each.'
        enum: [auto, wald, D1, D2]
        type: string
      alpha: {default: 0.05, description: The family-wise error rate., exclusiveMinimum: 0, maximum: 1, type: number}
      bonferroni_tests:
        anyOf:
        - {const: auto, type: string}
        - {exclusiveMinimum: 0, type: integer}
        default: auto
        description: 'The number of tests that `alpha` is divided by. `auto` is the sites with a result; 482739 gives a

          subset the whole array''s threshold.'
      seed: {default: 1, description: The same seed gives the same results., minimum: 0, type: integer}
      min_cell: {default: 5, description: 'Files outside `private/` show no count of fewer people than this, and no statistic
          from so few. 0 shows

          everything.', minimum: 0, type: integer}
      analysis: {const: simulation, default: simulation, description: Selects this analysis., type: string}
      models:
        additionalProperties:
          anyOf:
          - type: [string, 'null']
          - {$ref: '#/$defs/ModelKeys'}
        default: {}
        description: 'As in an EWAS: each model is studied on its own, in a folder of its name.'
        type: object
      methods:
        $ref: '#/$defs/OneOrMore_Annotated_Compared__BeforeValidator__'
        default: []
        description: The methods to compare. By default, `complete_case` and `method`.
      imputers:
        $ref: '#/$defs/OneOrMore_Literal__bayesian____polyreg___'
        default: []
        description: 'In place of `imputer`: each method that imputes is run with each.'
      bin_sizes:
        $ref: '#/$defs/OneOrMore_Annotated_Union_Literal__auto____Annotated_int__Gt____WrapValidator__'
        default: []
        description: 'In place of `bin_size`: each method that has bins is run with each.'
      mechanisms:
        $ref: '#/$defs/OneOrMore_Annotated_Mechanism__BeforeValidator___MinLen_min_length_1_'
        default: [MM1, MM2]
        description: The ways in which values go missing.
        minItems: 1
      repeats: {default: 10, description: The masks drawn for each mechanism. Every method sees the same ones., maximum: 100000,
        minimum: 1, type: integer}
      drop_incomplete: {default: false, description: 'Whether to make the data complete, by leaving out the samples that lack
          a variable of the model.', type: boolean}
      reduce_to:
        anyOf:
        - {minimum: 1, type: integer}
        - {type: 'null'}
        default: null
        description: 'Study only this many sites: the complete data''s hits and random others. The threshold stays that of
          the

          whole matrix.'
      null_sites: {default: 2000, description: 'Copies of random sites to add, shuffled across samples anew in each repeat.',
        maximum: 100000, minimum: 0, type: integer}
      truth:
        anyOf:
        - format: path
          type: [string, number, boolean]
        - {type: 'null'}
        default: null
        description: 'A table of true effects on the matrix''s own scale: `site`, and a column for each exposure term.'
      illustration_repeats: {default: 0, description: 'Repeats of the paper''s small example, in which outcomes are left out
          of the imputation model.', maximum: 10000, minimum: 0, type: integer}
      title:
        anyOf:
        - type: [string, number, boolean]
        - {type: 'null'}
        default: null
        description: The report's heading.
    required: [methylation, samples, analysis]
    title: SimulationConfig
    type: object
  VariableSpec:
    additionalProperties: false
    description: What the user declares about one column of the sample table.
    properties:
      type:
        anyOf:
        - enum: [continuous, binary, ordinal, nominal]
          type: string
        - {type: 'null'}
        default: null
        description: Inferred where it is not given.
      levels:
        anyOf:
        - items:
            anyOf:
            - type: [string, number, boolean]
            - {type: boolean}
          type: array
        - {type: 'null'}
        default: null
        description: The categories, reference first; in rising order for an ordinal variable.
      missing:
        $ref: '#/$defs/OneOrMore_str_'
        default: []
        description: Codes that mean missing in this column, such as -9.
      valid:
        $ref: '#/$defs/OneOrMore_str_'
        default: []
        description: Values that look like codes for missing and are real, such as an age of 99.
      labels:
        anyOf:
        - additionalProperties:
            anyOf:
            - type: [string, number, boolean]
            - {type: boolean}
          type: object
        - {type: 'null'}
        default: null
        description: 'A name for each code, such as `{0: never, 1: former}`. Without `levels`, their order is the levels''.'
      column:
        anyOf:
        - type: [string, number, boolean]
        - {type: 'null'}
        default: null
        description: The variable's column, where its name in the table is another.
      impute:
        anyOf:
        - {type: boolean}
        - {const: everywhere, type: string}
        default: true
        description: '`false` leaves out those who lack it. `everywhere` imputes it even in a group where nobody has it.'
      fill:
        anyOf:
        - {}
        - {type: 'null'}
        default: null
        description: 'What a skipped question means, as in `{value: 0, where: {smoker: no}}`. Other gaps are imputed.'
    title: VariableSpec
    type: object
