# Fibres that keep data on their stacks and pass JSON through channels. Built twice: for one
# thread, and with -Dpreview_mt for several.
require "json"
require "weak_ref"

SIZE = ENV["JOB_SIZE"].to_i

class Tree
  @left : Tree?
  @right : Tree?

  def initialize(depth : Int32, @label : Int32)
    if depth > 0
      @left = Tree.new(depth - 1, @label)
      @right = Tree.new(depth - 1, @label + 1)
    end
  end

  def total : Int64
    @label.to_i64 + (@left.try(&.total) || 0) + (@right.try(&.total) || 0)
  end
end

class Resource
  class_getter finalized = Atomic(Int32).new(0)

  def finalize
    @@finalized.add(1)
  end
end

def work(id, messages)
  parked = Tree.new(11, id)
  weak = WeakRef.new(parked)
  SIZE.times do |round|
    Resource.new
    words = (0...40).map { |i| "w#{(i * 7919 + round) % 1009}" }
    messages.send({"key" => "#{id}-#{round % 50}", "words" => words, "total" => Tree.new(10, round).total}.to_json)
  end
  raise "a weak reference lost a live object" unless weak.value.same?(parked)
  parked.total
end

FIBERS = 32
messages = Channel(String).new(8)
results = Channel(Int64).new(FIBERS)
FIBERS.times { |id| spawn { results.send(work(id, messages)) } }

latest = {} of String => JSON::Any
sum = 0_i64
(FIBERS * SIZE).times do
  message = JSON.parse(messages.receive)
  latest[message["key"].as_s] = message
  sum += message["total"].as_i64
end
puts sum
puts latest.values.sum { |message| message["words"].as_a.sum(&.as_s.size) }
puts (0...FIBERS).sum { results.receive }
GC.collect
puts Resource.finalized.get > 0
