# @package _global_
strategy: targeted
