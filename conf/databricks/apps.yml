# Fits the curves, then estimates with the champion. Change the column names to your tables'.
resources:
  jobs:
    lakemine_apps:
      name: lakemine apps
      max_concurrent_runs: 1
      schedule:
        quartz_cron_expression: "0 0 6 ? * MON"
        timezone_id: UTC
      job_clusters:
        - job_cluster_key: cluster
          new_cluster: ${var.cluster}
      tasks:
        - task_key: train
          job_cluster_key: cluster
          max_retries: 2
          min_retry_interval_millis: 60000
          libraries:
            - whl: ../../dist/databricks/*.whl
          python_wheel_task:
            package_name: lakemine
            entry_point: lakemine
            parameters:
              - apps
              - train
              - --input
              - ${var.apps_input}
              - --output=${var.catalog}.${var.schema}
              - --prefix=apps_
              - --app=app
              - --category=category
              - --downloads=downloads
              - --register=${var.catalog}.${var.schema}.downloads
              - --experiment=${var.experiment}
        - task_key: estimate
          depends_on:
            - task_key: train
          job_cluster_key: cluster
          max_retries: 2
          min_retry_interval_millis: 60000
          libraries:
            - whl: ../../dist/databricks/*.whl
          python_wheel_task:
            package_name: lakemine
            entry_point: lakemine
            parameters:
              - apps
              - estimate
              - --input
              - ${var.apps_to_score}
              - --output=${var.catalog}.${var.schema}
              - --prefix=apps_ranked_
              - --app=app
              - --model=models:/${var.catalog}.${var.schema}.downloads@champion
              - --experiment=${var.experiment}
