# Trains a classifier, then scores with the champion.
# Change the column names to those of your tables.
resources:
  jobs:
    lakemine_text:
      name: lakemine text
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
              - text
              - classify
              - --input
              - ${var.text_input}
              - --output=${var.catalog}.${var.schema}
              - --prefix=text_
              - --text=text
              - --label=label
              - --register=${var.catalog}.${var.schema}.text
              - --experiment=${var.experiment}
        - task_key: score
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
              - score
              - --input
              - ${var.text_to_score}
              - --output=${var.catalog}.${var.schema}
              - --prefix=text_
              - --model=models:/${var.catalog}.${var.schema}.text@champion
              - --experiment=${var.experiment}
